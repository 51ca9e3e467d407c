"""The state of a partition's sweeps: the one in progress, when each last ran, and the deletes that are held."""

from typing import Any, Literal

import msgspec

from pollhook.encoding.stored import Stored
from pollhook.errors import Failure
from pollhook.source.blind_spots import BlindSpots, joined
from pollhook.source.walk import Walk
from pollhook.state.backoff import Backoff, after_failure, skipped

Phase = Literal["riding", "read", "count", "reread", "recount", "delete"]
FROM_POLL: Phase = "riding"
"""The phase in which a poll's walk serves as the sweep's first read."""


class SweepInProgress(Stored, frozen=True, kw_only=True, rename={"request_hash": "shape", "commanded": "asked"}):
    """An unfinished sweep."""

    began: int
    """A fetch time, which also names the sweep. Whatever was observed later is not this sweep's to delete."""
    index: int | None
    """Which of the connector's `sweeps` it is. None is the whole list of `deletes: absent`."""
    phase: Phase
    request_hash: str
    commanded: bool = False
    force: bool = False
    walk: Walk | None = None
    seen: int = 0
    """How many keys its reads have seen."""
    blind_spots: BlindSpots = ()
    """The stamps that its finished reads did not reach. Records with such stamps are not covered."""
    could_shift: bool = False
    """Whether it has read pages that can shift, and so may have missed a row that was there all along."""
    not_before: float = 0
    """The time before which it must not go on."""
    turned_away: int = 0
    """How many runs in a row have had no request left for it."""
    listing: str | None = None
    """A digest of the whole first read, for as long as the records are known to agree with that list."""
    after: str = ""
    """The key hash up to which the records have been compared, in this phase."""
    covered: int = 0
    missing: int = 0
    missing_at_first: int = 0
    """How many records the first read lacked."""

    @property
    def is_part_of_poll(self) -> bool:
        """Whether this is the search for deletes that each poll makes under `deletes: absent`."""
        return self.index is None and not self.commanded


class HeldDeletes(Stored, frozen=True, kw_only=True):
    """How many deletes the guard on mass deletes has held, and in which of the connector's sweeps."""

    count: int
    index: int | None


class SweepState(
    msgspec.Struct, kw_only=True, omit_defaults=True, rename={"current": "sweep", "backoff": "sweep_backoff"}
):
    """Where a partition's sweeps have got to. Only its own methods change it."""

    current: SweepInProgress | None = None
    swept_at: tuple[float, ...] = ()
    """When each of the connector's sweeps last began."""
    backoff: Backoff | None = None
    held: HeldDeletes | None = None
    reconciled: str | None = None
    """A digest of the whole list, as it was when a sweep last left no record that is missing from it."""

    @property
    def from_poll(self) -> SweepInProgress | None:
        """The sweep in progress, if a poll's walk is serving as its first read."""
        return self.current if self.current and self.current.phase == FROM_POLL else None

    # Edits and commands

    def fit_to(self, sweeps: int, now: float, *, possible: bool) -> None:
        """Adapts to a connector with that many sweeps. A new one is first due a whole interval from now."""
        self.swept_at = (*self.swept_at, *[float(int(now))] * sweeps)[:sweeps]
        if not possible:
            self.held = self.backoff = None

    def begin(self, sweep: SweepInProgress) -> None:
        self.current = sweep

    def command(self, *, force: bool) -> None:
        """Notes that a user has asked for the sweep in progress."""
        self._change(commanded=True, force=force or bool(self.current and self.current.force))
        self.skip_backoff()

    def abandon(self) -> None:
        self.current = None

    def drop_idle_backoff(self) -> None:
        """Forgets the failures of a sweep that has been abandoned."""
        self.backoff = self.backoff if self.current else None

    def drop_held_deletes(self) -> None:
        self.held = None

    def skip_backoff(self) -> None:
        self.backoff = skipped(self.backoff)

    # Reading

    def page_arrived(self) -> None:
        self.backoff = None

    def pass_page(self, walk: Walk, keys: int) -> None:
        """Moves past a page of the sweep's own walk, whose keys have been stored."""
        self._change(walk=walk, turned_away=0)
        self._count_page(walk, keys)

    def pass_polls_page(self, walk: Walk, listing: str | None, keys: int) -> None:
        """Moves past a page of a poll's walk, whose keys have been stored."""
        self._change(listing=listing)
        self._count_page(walk, keys)

    def _count_page(self, walk: Walk, keys: int) -> None:
        assert self.current
        could_shift = walk.query.shifting and not (walk.done and walk.pages == 1)
        self._change(seen=self.current.seen + keys, could_shift=self.current.could_shift or could_shift)

    def leave_out(self, blind_spots: BlindSpots) -> None:
        """Notes what a finished read did not reach. The records can then not be known to agree with its list."""
        assert self.current
        if blind_spots:
            self._change(blind_spots=joined([*self.current.blind_spots, *blind_spots]), listing=None)

    def put_off(self, until: float) -> None:
        self._change(not_before=until)

    def pass_parent(self, parent_id: str) -> None:
        """Under `for_each`, moves past a parent whose own sweep has been begun."""
        self._change(after=parent_id, turned_away=0)
        self.backoff = None

    def drop_walk(self) -> None:
        self._change(walk=None)

    def count_turned_away(self) -> None:
        if self.current:
            self._change(turned_away=self.current.turned_away + 1)

    def back_off(self, failure: Failure, now: float, chance: float) -> None:
        self.backoff = after_failure(self.backoff, failure, now, chance)

    # Comparing

    def enter(self, phase: Phase) -> None:
        assert self.current
        at_first = self.current.missing if self.current.phase == "count" else self.current.missing_at_first
        self._change(phase=phase, walk=None, after="", covered=0, missing=0, missing_at_first=at_first)

    def pass_records(self, last: str, *, covered: int, missing: int) -> None:
        """Moves past the records up to that key hash, and counts them."""
        assert self.current
        self._change(after=last, covered=self.current.covered + covered, missing=self.current.missing + missing)

    def set_listing(self, listing: str | None) -> None:
        self._change(listing=listing)

    def forget_shortcuts(self) -> None:
        self.reconciled = None
        if self.current and not self.from_poll:
            self.set_listing(None)

    def finish(self, swept_at: tuple[float, ...], *, held: int, widest: int | None) -> None:
        """Ends the sweep in progress. If it holds no deletes, it also ends a hold that it, or a narrower one, made."""
        assert self.current
        if held:
            self.held = HeldDeletes(count=held, index=self.current.index)
        elif self.held and self.current.index in (self.held.index, widest):
            self.held = None
        self.reconciled = None if held else self.current.listing
        self.current, self.backoff, self.swept_at = None, None, swept_at

    def _change(self, **changes: Any) -> None:
        assert self.current
        self.current = self.current.but(**changes)
