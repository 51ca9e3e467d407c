"""Lets a poll that reads the whole list anyway serve as a sweep's first read.

That is so under `deletes: absent`, and after a response rule has said `reset`.
"""

from pollhook.encoding.exact_json import digest_of
from pollhook.polling import sweep_rules
from pollhook.polling.context import RunContext
from pollhook.polling.reader import FetchedPage
from pollhook.state.sweep import FROM_POLL
from pollhook.store.seen import Seen


class SweepFromPoll:
    """Stores the keys that a poll's walk sees, if a sweep wants them. Otherwise its methods do nothing."""

    def __init__(self, run: RunContext) -> None:
        self._run, self._connector, self._sweeps = run, run.setup.connector, run.partition.sweep

    @property
    def is_commanded(self) -> bool:
        return bool(self._sweeps.from_poll and self._sweeps.from_poll.commanded)

    @property
    def needs_keys(self) -> bool:
        """Whether a 304 would not do. It lists no keys, so it serves only for a list from which nothing is missing."""
        validator = self._run.partition.poll.validator
        return bool(self._sweeps.from_poll and validator and self._sweeps.reconciled != _listed("", validator.page))

    def start(self, index: int | None) -> None:
        """Makes the walk that is about to begin the first read of that one of the connector's sweeps."""
        sweep = sweep_rules.new_sweep(self._connector, self._run.partition, index, self._run.now())
        if earlier := self._sweeps.current:
            sweep = sweep.but(commanded=earlier.commanded, force=earlier.force)
        pushes_add_records = self._connector.takes_pushed_items
        self._sweeps.begin(sweep.but(phase=FROM_POLL, listing=None if index is not None or pushes_add_records else ""))

    def walk_begins(self) -> None:
        """Gives a new walk a new sweep, because what an earlier walk saw may be gone by now."""
        if self._sweeps.from_poll:
            self.start(self._sweeps.from_poll.index)
        elif self._connector.deletes == "absent" and self._sweeps.current is None:
            self.start(None)

    def walk_resumes(self) -> None:
        """Drops the digest of the list. The next page may have been read before, with items that are gone now."""
        if self._sweeps.from_poll:
            self._sweeps.set_listing(None)

    def take_page(self, fetched: FetchedPage) -> None:
        if not (sweep := self._sweeps.from_poll):
            return
        page, done = fetched.page, fetched.walk.done
        listing = None if sweep.listing is None or page is None else _listed(sweep.listing, page.digest)
        if page is None or (done and listing is not None and listing == self._sweeps.reconciled):
            self._nothing_is_missing(commanded=sweep.commanded)
            return
        key_hashes = sweep_rules.key_hashes_in(page)
        Seen(self._run.stack.data, self._run.setup.address.id).add(sweep.began, key_hashes)
        self._sweeps.pass_polls_page(fetched.walk, listing, len(key_hashes))
        if done:
            self._sweeps.leave_out(fetched.walk.blind_spots)
            self._sweeps.enter("count")

    def _nothing_is_missing(self, *, commanded: bool) -> None:
        """The list is as it was when the records agreed with it. A sweep that a user asked for still reads it."""
        if commanded:
            self._sweeps.set_listing(None)
            self._sweeps.enter("read")
        else:
            self._sweeps.abandon()


def _listed(so_far: str, page_digest: str) -> str:
    return digest_of(so_far, page_digest, size=8)
