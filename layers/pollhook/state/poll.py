"""The state of a partition's polls: the cursor, the walk in progress, and what is known to be unchanged."""

import math
from decimal import Decimal
from typing import Literal

import msgspec

from pollhook.changes.observation import microseconds
from pollhook.encoding.exact_json import Json
from pollhook.encoding.stamps import as_iso
from pollhook.encoding.stored import Stored
from pollhook.errors import Failure
from pollhook.source import validators
from pollhook.source.validators import Validator
from pollhook.source.walk import Walk
from pollhook.state.backoff import Backoff, after_failure, skipped

_KNOWN_PAGES = 3
_STORED_AS = {
    "cursor_epoch": "basis",
    "highest_stamp": "high",
    "first_read_began": "baseline_at",
    "first_read_done": "baseline_done",
    "latest_fetch": "clock",
    "changes": "taken",
    "reread": "rereading",
}


class Reread(Stored, frozen=True, kw_only=True):
    """A change log is being read from behind what was read before, so its entries may be history.

    They are stored until the log ends, and only each item's last state is then compared with its record.
    """

    began: int
    """A fetch time, which also names the reread's rows."""
    phase: Literal["read", "release", "clear"] = "read"
    entries: int = 0
    """How many entries are stored, which gives each its place in the log."""
    widest: int = 0
    """The most entries that one page has had."""
    last_page: str = ""
    """The digest of the latest page."""
    after: str = ""
    """The key hash up to which the items have been released."""


class PollState(msgspec.Struct, kw_only=True, omit_defaults=True, rename=_STORED_AS):
    """Where a partition's polls have got to. Only its own methods change it."""

    cursor_epoch: str = ""
    """What the cursor belongs to. An edit with `reset` changes it."""
    push_epoch: str | None = None
    """The setup's `push_epoch` when the subscription was created, or when its latest run began."""
    cursor: Json = None
    is_instant: bool = False
    """Whether the cursor is epoch seconds, so that the status can show it without the connector."""
    highest_stamp: Decimal | None = None
    """The highest stamp of the last walk, if the cursor could not be moved that far."""
    horizon: Decimal | None = None
    """Where `backfill` ends."""
    first_read_began: Decimal | None = None
    """By the API's clock. It is kept until all that the first read has found is enqueued."""
    first_read_done: bool = False
    latest_fetch: int = 0
    """The latest fetch time, so that the next one is later on any machine."""

    owed_since: float | None = None
    """A poll is owed, which only a walk that began at or after this time can settle."""
    wants_next_tick: bool = False
    """Whether the list is to be part of the next scheduled poll, even if its parent has not changed."""
    walk: Walk | None = None
    changes: int = 0
    """How many changes the current poll has enqueued."""
    staged: bool = False
    """Whether there may be staged observations."""
    reread: Reread | None = None
    backoff: Backoff | None = None

    known_pages: tuple[str, ...] = ()
    """The digests of a few pages of which every item is known."""
    validator: Validator | None = None
    frozen_validator: str | None = None
    """The fingerprint of a validator that stayed the same while the list changed. It is not sent again."""

    @property
    def shown_cursor(self) -> Json:
        """The cursor as the status and the log show it."""
        if not self.is_instant or self.cursor is None:
            return self.cursor
        fraction = Decimal(self.cursor) - math.floor(self.cursor)
        return as_iso(self.cursor).replace("Z", f"{fraction:f}"[1:] + "Z" if fraction else "Z")

    @property
    def is_rereading(self) -> bool:
        return self.reread is not None and self.reread.phase == "read"

    @property
    def is_complete(self) -> bool:
        """Whether the last poll has left nothing behind. One that has, has met `max_items_per_poll`."""
        return self.walk is None and not self.staged

    @property
    def is_unfinished(self) -> bool:
        return self.owed_since is not None or self.reread is not None or not self.is_complete

    @property
    def first_read_is_enqueued(self) -> bool:
        """Until it is, a sweep would take the items that wait to be recorded silently for news."""
        return self.first_read_done and self.first_read_began is None

    def next_fetch_time(self, now: float) -> int:
        return max(microseconds(now), self.latest_fetch + 1)

    # Edits and commands

    def begin_epoch(self, cursor_epoch: str, now: float, *, is_instant: bool, horizon: Decimal | None) -> None:
        self.cursor_epoch, self.is_instant, self.horizon, self.owed_since = cursor_epoch, is_instant, horizon, now

    def set_push_epoch(self, push_epoch: str | None) -> None:
        self.push_epoch = push_epoch

    def move_cursor(self, cursor: Json) -> None:
        if self.horizon is not None and cursor is not None:
            self.horizon = min(self.horizon, Decimal(cursor))
        self.cursor, self.highest_stamp, self.walk = cursor, None, None

    def owe(self, now: float) -> None:
        """Notes that a poll is wanted. A walk that failed or was cut short will do, but one under way may not."""
        resumes = self.backoff or self.owed_since is None
        self.owed_since = self.walk.began if self.walk and resumes else now
        self.wants_next_tick = False

    def want_next_tick(self) -> None:
        self.wants_next_tick = True

    def owe_new_walk(self, now: float) -> None:
        """Notes that the list has changed, so that no walk which has begun already will do."""
        self.owed_since = now

    def reach_back_to(self, horizon: Decimal | None) -> None:
        """Gives a parent's list the horizon of the subscription's `backfill`, unless it has one of its own."""
        self.horizon = self.horizon or horizon

    def end_epoch(self) -> None:
        """Owes nothing more, and has the list read from the beginning if it is ever wanted again."""
        self.cursor_epoch, self.owed_since, self.walk, self.backoff = self.cursor_epoch and "ended", None, None, None

    def start_afresh(self, now: float) -> None:
        """Owes a poll, and forgets the failures so far, because their cause is known to be gone."""
        self.owe(now)
        self.backoff = None

    def skip_backoff(self) -> None:
        self.backoff = skipped(self.backoff)

    # The walk

    def drop_cursor(self) -> None:
        self.cursor = self.highest_stamp = None

    def drop_walk(self) -> None:
        self.walk = None

    def saw_fetch(self, fetched: int) -> None:
        self.latest_fetch = fetched

    def page_arrived(self, walk: Walk, fetched: int, validator: Validator | None) -> None:
        """Notes what a page shows before its items are dealt with: when it was fetched, and a frozen validator."""
        self.latest_fetch = fetched
        if not self.first_read_done and self.first_read_began is None:
            self.first_read_began = walk.date or Decimal(int(walk.began))
        if validators.is_frozen(self.validator, validator):
            self.frozen_validator = validators.fingerprint(validator)

    def pass_page(self, walk: Walk, cursor: Json, validator: Validator | None) -> None:
        """Moves past a page whose items are all safe. `validator` is kept if the walk has ended with that page."""
        self.cursor, self.walk = cursor, None if walk.done else walk
        if walk.done:
            self.validator = None if validators.fingerprint(validator) == self.frozen_validator else validator
            self.first_read_done = True
            self.highest_stamp = walk.high if walk.high != cursor else None

    def end_first_read(self) -> None:
        self.first_read_done, self.first_read_began = True, None

    def end_backoff(self) -> None:
        self.backoff = None

    def count_changes(self, count: int) -> None:
        self.changes += count

    def start_counting_again(self) -> None:
        self.changes = 0

    def finish(self, began: float) -> bool:
        """Ends the poll, and tells whether it was complete."""
        if not (self.is_complete and (self.owed_since or 0) > began):
            self.owed_since = None
        if self.is_complete and self.first_read_done:
            self.end_first_read()
        self.changes, self.backoff = 0, None
        return self.is_complete

    def back_off(self, failure: Failure, now: float, chance: float) -> None:
        self.backoff = after_failure(self.backoff, failure, now, chance)

    def leave_to_ticks(self) -> None:
        """Stops owing the poll, so that it gets no follow-up run."""
        self.owed_since = None

    # Shortcuts past pages that have not changed

    def remember_page(self, digest: str) -> None:
        self.known_pages = (digest, *(known for known in self.known_pages if known != digest))[:_KNOWN_PAGES]

    def forget_shortcuts(self) -> None:
        self.known_pages, self.validator = (), None

    def trust_validator(self, validator: Validator | None) -> None:
        self.validator = validator

    # Changes that wait

    def set_staged(self, staged: bool) -> None:
        self.staged = staged

    def begin_reread(self, now: float) -> None:
        """Notes that the next walk may meet entries which are history. A reread under way keeps its entries."""
        if self.reread and self.reread.phase != "clear":
            self.reread = Reread(began=self.reread.began, entries=self.reread.entries)
        else:
            self.reread = Reread(began=self.next_fetch_time(now))

    def advance_reread(self, reread: Reread | None) -> None:
        """Stores how far the reread has got. None ends it."""
        self.reread = reread
