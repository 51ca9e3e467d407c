"""Plays one schedule with parents."""

from testkit.world import Fault
from tests.simulation import operators
from tests.simulation import schedule as plain
from tests.simulation.parents import checker, documents
from tests.simulation.parents.api import Api
from tests.simulation.parents.source import Tree

_LOOK_EVERY = 10
_WRITES = ("put_item", "delete_item", "batch_write_item")


class Operator(operators.Operator):
    def define_connector(self):
        self._put(operators.CONNECTOR, documents.connector(self._scenario))


class Schedule(plain.Schedule):
    source_type, api_type, operator_type = Tree, Api, Operator
    owed, violations = checker.owed, checker.violations

    def __init__(self, scenario, crash=None):
        super().__init__(scenario, crash)
        if scenario.stalls and crash is None:
            other_faults = self.world.wire.faults
            self.world.wire.faults = lambda call: self._stall(call) or other_faults(call)

    def _stall(self, call):
        is_exposed = self.api.in_fault_phase and call.function == "poller" and call.operation in _WRITES
        return Fault.STALL_BEFORE if is_exposed and self.chance.random() < 0.05 else None

    def _is_well(self, subscriber):
        self._give_up_on_lost_items(subscriber)
        return super()._is_well(subscriber)

    def _give_up_on_lost_items(self, subscriber):
        """Deletes the dead letter of an item that is gone from a list which `where` keeps from being read again."""
        path = f"{subscriber.path}/dead-letters"
        is_due = self.scenario.where and self.scenario.detail and self.operator.status(subscriber).dead_letters
        for letter in self.operator.insist("GET", path).body["items"] if is_due else ():
            if letter["event"] is None and "HTTP 404" in letter["error"] and self.source.is_lost(letter["key"]):
                self.operator.insist("DELETE", f"{path}/{letter['id']}")

    def play(self):
        if self.scenario.start == "now":
            self._watch_the_first_read()
        return super().play()

    def _watch_the_first_read(self):
        """The checker needs to know closely when the first read has ended."""
        self._note_statuses()
        if self.api.in_fault_phase:
            self.world.after(_LOOK_EVERY, self._watch_the_first_read)
