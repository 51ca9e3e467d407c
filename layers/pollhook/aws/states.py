"""The State table: one small row per subscription."""

from collections.abc import Sequence
from typing import Any

import msgspec

from pollhook.aws.table import Row, Table
from pollhook.model.state import Progress, State
from pollhook.model.stored import decode, encode

_ALIVE = "attribute_exists(#id) AND attribute_not_exists(#deleted_at)"


class States:
    """A method that returns None has changed nothing: the subscription is gone, or the stated condition failed."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def create(self, state: State) -> None:
        self._table.put(msgspec.to_builtins(state))

    def get(self, identifier: str) -> State | None:
        """Deleted ones too, until they are purged."""
        return _state(self._table.get({"id": identifier}))

    def alive(self, identifier: str) -> State | None:
        state = self.get(identifier)
        return state if state and state.deleted_at is None else None

    def get_many(self, identifiers: Sequence[str]) -> dict[str, State]:
        rows = self._table.get_many("id", identifiers)
        return {state.id: state for row in rows if (state := _state(row))}

    def scan(
        self, after: str | None, *, segment: int = 0, segments: int = 1, limit: int = 1000
    ) -> tuple[list[State], str | None]:
        rows, last = self._table.scan({"id": after} if after else None, segment=segment, segments=segments, limit=limit)
        return [state for row in rows if (state := _state(row))], last["id"] if last else None

    def set(self, identifier: str, only_if: str | None = None, /, **fields: Any) -> State | None:
        """None removes a field. The condition may refer to the new values."""
        return self._update(identifier, _assignments(fields), only_if, **fields)

    def acquire(self, identifier: str, holder: str, now: float, until: float) -> State | None:
        # The last clause is for the SDK's own retry of a write whose reply was lost.
        free = "attribute_not_exists(#holder) OR #lease_until < :now OR #holder = :holder"
        change = "SET #holder = :holder, #lease_until = :until ADD #fence :one"
        return self._update(identifier, change, free, holder=holder, now=now, until=until, one=1)

    def fenced(self, held: State, **fields: Any) -> State | None:
        """Fails once another run has taken the lease, however long this one was stalled."""
        if "progress" in fields:
            fields["progress"] = encode(fields["progress"]).decode()
        return self._update(held.id, _assignments(fields), "#fence = :fence", fence=held.fence, **fields)

    def raise_to(self, identifier: str, field: str, value: float) -> State | None:
        return self.set(identifier, f"attribute_not_exists(#{field}) OR #{field} <= :{field}", **{field: value})

    def count_refusal(self, identifier: str, slot: str) -> State | None:
        return self._update(identifier, "ADD #refused :slots", None, slots=frozenset([slot[:8]]))

    def count_letter(self, identifier: str) -> State | None:
        return self._update(identifier, "ADD #letters :one", None, one=1)

    def clear_letters(self, seen: State) -> State | None:
        """Unless one has been added since `seen` was read."""
        return self._update(seen.id, "REMOVE #letters", "#letters = :seen", seen=seen.letters)

    def mark_deleted(self, identifier: str, now: float) -> None:
        self.set(identifier, deleted_at=now)

    def remove(self, identifier: str) -> None:
        self._table.delete({"id": identifier})

    def _update(self, identifier: str, change: str, only_if: str | None, /, **values: Any) -> State | None:
        condition = f"{_ALIVE} AND ({only_if})" if only_if else _ALIVE
        return _state(self._table.update({"id": identifier}, change, condition, **values))


def _assignments(fields: Row) -> str:
    assigned = ", ".join(f"#{name} = :{name}" for name, value in fields.items() if value is not None)
    removed = ", ".join(f"#{name}" for name, value in fields.items() if value is None)
    return " ".join(f"{verb} {part}" for verb, part in (("SET", assigned), ("REMOVE", removed)) if part)


def _state(row: Row | None) -> State | None:
    if row is None:
        return None
    progress = decode(row.pop("progress", "{}"), Progress)
    return msgspec.convert(row, State).but(progress=progress)
