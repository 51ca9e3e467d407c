"""The State table: one small row for each subscription, changed a few attributes at a time."""

from collections.abc import Sequence

from pollhook.conditions import Absent, AtMost, Below, Condition, Equals, Present
from pollhook.ports import Row
from pollhook.state.commands import Command
from pollhook.state.progress import Progress
from pollhook.state.subscription import AlarmTimes, State
from pollhook.store.table import Table

_ALIVE = Present("id") & Absent("deleted_at")


class States:
    """Reads states, and changes them by named steps.

    A step gives the state as it is afterwards. It gives None, and has changed nothing, if the subscription is gone or
    if the step's own condition does not hold.
    """

    def __init__(self, table: Table) -> None:
        self._table = table

    def create(self, state: State) -> None:
        self._table.put(state.to_row())

    def get(self, identifier: str) -> State | None:
        """Gives a state, even that of a deleted subscription which has not been purged yet."""
        row = self._table.get({"id": identifier})
        return State.from_row(row) if row else None

    def alive(self, identifier: str) -> State | None:
        state = self.get(identifier)
        return state if state and state.deleted_at is None else None

    def get_many(self, identifiers: Sequence[str]) -> dict[str, State]:
        rows = self._table.get_many([{"id": identifier} for identifier in identifiers])
        return {row["id"]: State.from_row(row) for row in rows}

    def scan(
        self, after: str | None, *, segment: int = 0, segments: int = 1, limit: int = 1000
    ) -> tuple[list[State], str | None]:
        """Gives one page of the fleet, and the id to go on after. A state may be slightly out of date."""
        rows, last = self._table.scan({"id": after} if after else None, segment=segment, segments=segments, limit=limit)
        return list(map(State.from_row, rows)), last["id"] if last else None

    # The lease

    def acquire(self, identifier: str, holder: str, now: float, until: float) -> State | None:
        """Takes the lease if it is free, and raises the fence, so that no earlier holder can write any more."""
        # The last clause lets a write through again whose first reply was lost.
        free = Absent("holder") | Below("lease_until", now) | Equals("holder", holder)
        return self.change(identifier, {"holder": holder, "lease_until": until}, add={"fence": 1}, only_if=free)

    def extend(self, held: State, until: float) -> State | None:
        return self._fenced(held, {"lease_until": until})

    def checkpoint(self, held: State, progress: Progress, alarms: AlarmTimes, until: float) -> State | None:
        """Stores the holder's progress, and extends its lease."""
        return self._fenced(held, {"progress": progress.encoded(), "lease_until": until, **alarms})

    def release(self, held: State, progress: Progress, alarms: AlarmTimes, expected_at: float) -> State | None:
        """Stores the holder's progress, and frees the lease."""
        freed = {"holder": None, "lease_until": None, "expected_at": expected_at}
        return self._fenced(held, {"progress": progress.encoded(), **freed, **alarms})

    def _fenced(self, held: State, attributes: Row) -> State | None:
        """Writes only if no other run has taken the lease since, however long this run was stalled."""
        return self.change(held.id, attributes, only_if=Equals("fence", held.lease.fence))

    # What users do

    def add_command(self, identifier: str, command: Command, text: str, now: float) -> State | None:
        """Leaves a command for the poller. A run is expected from now on, so the watchdog makes up for a lost one."""
        return self.change(identifier, {f"ask_{command}": text, "expected_at": now})

    def begin_edit(self, identifier: str, revision: int) -> State | None:
        return self.raise_to(identifier, "revision", revision)

    def finish_edit(self, identifier: str, connector: str, connection: str | None, alarms: AlarmTimes) -> State | None:
        return self.change(identifier, {"connector": connector, "connection": connection, **alarms})

    def pause(self, identifier: str, cause: str) -> State | None:
        return self.change(identifier, {"paused": cause}, only_if=Absent("paused"))

    def unpause(self, identifier: str, now: float, alarms: AlarmTimes) -> State | None:
        return self.change(identifier, {"paused": None, "expected_at": now, **alarms}, only_if=Present("paused"))

    def postpone_quiet_alarm(self, identifier: str, until: float) -> State | None:
        return self.raise_to(identifier, "quiet_at", until)

    def mark_deleted(self, identifier: str, now: float) -> None:
        self.change(identifier, {"deleted_at": now})

    def remove(self, identifier: str) -> None:
        self._table.delete({"id": identifier})

    # The API's waits

    def hold_requests(self, identifier: str, until: float, heard_at: float) -> State | None:
        """Stores a wait that the API has named, unless a longer one holds already."""
        return self.raise_to(identifier, "wait_until", until, {"wait_heard_at": heard_at})

    def drop_wait(self, seen: State) -> State | None:
        """Removes the API's wait, unless another has been heard since `seen` was read."""
        return self.change(seen.id, {"wait_until": None}, only_if=Equals("wait_until", seen.api_wait.until))

    def end_waits(self, identifier: str, now: float) -> State | None:
        """Ends every wait that has been heard so far, those on a shared request budget included."""
        return self.change(identifier, {"resumed_at": now, "wait_until": None})

    # Dead letters

    def count_dead_letter(self, identifier: str, *, newly_parked: bool = False) -> State | None:
        return self.change(identifier, {}, add={"letters": 1} | ({"parked": 1} if newly_parked else {}))

    def clear_dead_letters(self, seen: State) -> State | None:
        """Notes that there is no dead letter, unless one has been added since `seen` was read."""
        unchanged = Equals("letters", seen.dead_letters)
        return self.change(seen.id, {"letters": None, "held_by_detail": None}, only_if=unchanged)

    def set_held_by_detail(self, identifier: str, count: int) -> State | None:
        return self.change(identifier, {"held_by_detail": count or None})

    # The history

    def count_large_event(self, identifier: str) -> State | None:
        return self.change(identifier, {}, add={"large_events": 1})

    def clear_large_events(self, seen: State) -> State | None:
        """Notes that no event has a blob, unless one has been added since `seen` was read."""
        return self.change(seen.id, {"large_events": None}, only_if=Equals("large_events", seen.large_events))

    def ask_for_cleanup(self, identifier: str, now: float) -> State | None:
        return self.change(identifier, {"cleanup_asked_at": now})

    def finish_cleanup(self, identifier: str, asked_at: float) -> State | None:
        """Notes that the cleanup is done, unless a later edit has asked for another."""
        return self.change(identifier, {"cleanup_asked_at": None}, only_if=Equals("cleanup_asked_at", asked_at))

    def change(
        self, identifier: str, assign: Row, *, add: Row | None = None, only_if: Condition | None = None
    ) -> State | None:
        """Changes attributes by their stored names. This is for the named steps of `store`, and for nothing else."""
        row = self._table.update({"id": identifier}, assign, add=add, only_if=_ALIVE & only_if if only_if else _ALIVE)
        return State.from_row(row) if row else None

    def raise_to(self, identifier: str, name: str, value: float, others: Row | None = None) -> State | None:
        """Does the same for a number and the `others` that go with it, unless the stored number is higher."""
        return self.change(identifier, {name: value, **(others or {})}, only_if=Absent(name) | AtMost(name, value))
