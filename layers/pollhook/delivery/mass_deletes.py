"""Items that the list has shown while their `detail` requests say they are gone, and the guard on their deletes."""

from itertools import islice

from pollhook.changes import decide
from pollhook.changes.items import GONE, SUSPECT
from pollhook.changes.known import compare
from pollhook.changes.mass_deletes import is_mass_delete
from pollhook.changes.observation import ItemVersion, Observation
from pollhook.changes.record import Record
from pollhook.delivery.task import Task
from pollhook.errors import Failure
from pollhook.store.in_flight import InFlightPages
from pollhook.store.vanished import Vanished

_ALWAYS_HELD = 1000
"""This many are held whatever their share of the records, which keeps the counting cheap."""


class DeleteHeld(Failure):
    """The delete waits in a dead letter, for a replay or for a sweep with `force`."""


def count_as_vanished(task: Task, key_hash: str) -> None:
    """Counts an item from the first answer that says it is gone, so that the guard sees those still in doubt."""
    _vanished(task).add(key_hash)


def found_again(task: Task, key_hash: str, record: Record | None) -> None:
    if record and record.meta.live:
        _vanished(task).remove(key_hash)
        if task.state.held_by_detail:
            task.cached.learn(task.stack.states.set_held_by_detail(task.state.id, 0))


def allow_delete(task: Task, key_hash: str) -> None:
    """Raises DeleteHeld if the item is one of too many."""
    if task.scope not in task.cached.mass_deletes:
        task.cached.mass_deletes[task.scope] = _size_of_mass_delete(task)
    if count := task.cached.mass_deletes[task.scope]:
        task.cached.learn(task.stack.states.set_held_by_detail(task.state.id, count))
        raise DeleteHeld(f"the delete is held, since the detail requests of {count} items say that they are gone")
    _vanished(task).mark_deleted(key_hash)


def leave_to_sweeps(task: Task, observation: Observation) -> None:
    """Gives an item that has no live record an incomplete one, so that a sweep notices if it leaves the list."""
    if task.setup.connector.can_sweep:
        records = task.records
        loaded = records.load(observation.key_hash)
        if not (loaded and loaded.record.meta.incomplete):
            records.save(decide.awaiting_detail(loaded.record if loaded else None, observation), loaded)


def list_has_dropped(task: Task, observation: Observation, *, or_missed: bool) -> bool:
    """Whether the list has since shown the item as deleted. With `or_missed`, a sweep that has missed it will do.

    That news is in the queue behind this observation, and must not wait for its retries.
    """
    if not task.setup.connector.shows_deletes:
        return False
    entries = (entry for page in InFlightPages(task.stack.data, task.state.id).all() for entry in page.entries)
    return any(
        _is_later(entry, observation) and (entry.digest == GONE or (or_missed and entry.digest == SUSPECT))
        for entry in entries
        if entry.key_hash == observation.key_hash
    )


def _is_later(absence: ItemVersion, observation: Observation) -> bool:
    """A push may arrive long after it was sent, so a higher stamp or version counts even if it was fetched first."""
    order = 0 if absence.digest == SUSPECT else compare(absence, observation)
    return order >= 0 if absence.fetched > observation.fetched else observation.pushed and order > 0


def _size_of_mass_delete(task: Task) -> int:
    missing = _vanished(task).count(_ALWAYS_HELD)
    if not is_mass_delete(missing, covered=0):
        return 0
    records = task.records.scan("", contents=False)
    live = sum(1 for _ in islice((record for record in records if record.meta.live), 5 * missing))
    return missing if missing == _ALWAYS_HELD or is_mass_delete(missing, live) else 0


def _vanished(task: Task) -> Vanished:
    return Vanished(task.stack.data.within(task.scope), task.setup.address.id)
