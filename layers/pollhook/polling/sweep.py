"""A sweep: read the whole list, count the records that it lacks, look again, and only then delete.

Each phase can stop at any checkpoint. Both reads add to one set of seen keys, so only what both lack is deleted.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from pollhook.changes.items import absence_of
from pollhook.changes.mass_deletes import is_mass_delete
from pollhook.changes.observation import Observation
from pollhook.changes.record import Record, RecordMeta
from pollhook.config.connector import Sweep
from pollhook.config.request import Request
from pollhook.polling import prepare, sweep_rules
from pollhook.polling.context import SHORT_WAIT, RunContext
from pollhook.polling.reader import CursorExpired, DeadEnd, PositionRefused, Reader
from pollhook.polling.sink import Sink
from pollhook.source import walking
from pollhook.source.walk import Walk
from pollhook.state.sweep import SweepInProgress
from pollhook.store.seen import Seen, mark

_RECORDS_PER_CHECKPOINT = 1000
_KEYS_IN_MEMORY = 100_000


class _Compared(NamedTuple):
    meta: RecordMeta
    is_covered: bool
    is_missing: bool


class Sweeper:
    """Makes one run's sweeps of one list."""

    def __init__(self, run: RunContext, reader: Reader, sink: Sink, gives_way: Callable[[], bool]) -> None:
        """`gives_way` tells whether a poll is waiting."""
        self._run, self._reader, self._sink, self._gives_way = run, reader, sink, gives_way
        self._lease, self._connector, self._state = run.lease, run.setup.connector, run.partition.sweep
        self._seen = Seen(run.stack.data, run.setup.address.id)
        self._started: Walk | None = None

    def start(self) -> bool:
        """Sends a new sweep's first request from another thread. Raises Failure or Wait."""
        if self._sweep.phase != "read" or self._sweep.walk:
            return False
        self._started = self._begin_walk()
        return self._reader.start(self._request, self._started, "sweep")

    def go_on(self) -> bool:
        """Continues the sweep, or starts the one that is due. Gives True once it has ended. Raises Failure or Wait."""
        run = self._run
        if self._state.current is None and (due := sweep_rules.next_due(self._connector, self._state, run.now())):
            self._state.begin(sweep_rules.new_sweep(self._connector, run.partition, due[1], run.now()))
        while self._state.current and self._sweep.not_before <= run.now():
            if self._sweep.phase in ("read", "reread"):
                self._read()
            else:
                self._compare()
            if not self._may_go_on():
                break
        return self._state.current is None

    @property
    def _sweep(self) -> SweepInProgress:
        assert self._state.current
        return self._state.current

    def _may_go_on(self) -> bool:
        """Whether there is time, and no command or poll is waiting."""
        run, sweep = self._run, self._state.current
        is_part_of_poll = sweep is not None and sweep.is_part_of_poll
        poll_is_waiting = not is_part_of_poll and self._gives_way()
        return run.may_go_on() and not self._lease.has_new_command and not poll_is_waiting

    def _read(self) -> None:
        """Reads on through the list. If the API refuses the stored position, the read starts again without an error."""
        stored = self._sweep.walk
        try:
            self._read_pages()
        except (CursorExpired, DeadEnd, PositionRefused) as failure:
            refused_at_once = stored is not None and self._sweep.walk is stored
            if refused_at_once or not isinstance(failure, PositionRefused):
                self._state.drop_walk()
            if not refused_at_once or isinstance(failure, DeadEnd):
                raise

    @property
    def _settings(self) -> Sweep:
        """Those of the read that the sweep is at."""
        read = sweep_rules.second_look if self._sweep.phase == "reread" else sweep_rules.first_read
        return read(self._connector, self._sweep)

    @property
    def _request(self) -> Request:
        return self._settings.request.over(self._connector.request)

    @property
    def _reads_again(self) -> bool:
        """Whether the second look is another read, rather than a `detail` request for each missing record.

        After shifting pages it takes two such requests, and only a worker can come back for the second.
        """
        return self._connector.detail is None or (self._sweep.could_shift and self._run.setup.lists_parents)

    def _begin_walk(self) -> Walk:
        run, sweep = self._run, self._sweep
        # A row that shifting pages hide from the first read only costs a second look. From that, it would be deleted.
        return walking.begin(
            self._connector,
            self._request,
            run.setup.values,
            run.now(),
            since=sweep_rules.oldest_stamp(self._settings, sweep),
            horizon=run.partition.poll.horizon,
            drift_check="always" if sweep.phase == "reread" else "never",
        )

    def _read_pages(self) -> None:
        run, sweep, request = self._run, self._sweep, self._request
        is_second_look = sweep.phase == "reread"
        walk, self._started = sweep.walk or self._started or self._begin_walk(), None
        with closing(self._reader.pages(request, walk, self._may_go_on, "sweep")) as pages:
            for fetched in pages:
                assert fetched.page  # No validator was sent.
                run.partition.poll.saw_fetch(fetched.fetched)
                self._state.page_arrived()
                self._pass_on(prepare.observations_of(run.setup, run.partition.poll, fetched.page, fetched.walk.pages))
                self._seen.add(sweep.began, key_hashes := sweep_rules.key_hashes_in(fetched.page))
                self._state.pass_page(fetched.walk, len(key_hashes))
                if fetched.walk.done:
                    self._state.leave_out(fetched.walk.blind_spots)
                    self._state.enter("recount" if is_second_look else "count")
                self._run.save_progress()

    def _pass_on(self, observations: list[Observation]) -> None:
        """Raises Wait unless all of them are in the queue. The sweep then does this step again."""
        if backlog := self._sink.pass_on(observations).backlog:
            raise backlog

    def _compare(self) -> None:
        """Counts the records that the reads have not seen, and in the last phase deletes them."""
        sweep = self._sweep
        if sweep.index is None and sweep.after == "" and self._sink.has_items_in_flight(sweep.began):
            # A record that is still to be written could be missing too, so the next poll has to compare again.
            self._state.set_listing(None)
            self._run.partition.poll.want_next_tick()
        compared = self._compared_records(sweep)
        while chunk := list(islice(compared, _RECORDS_PER_CHECKPOINT)):
            missing = [each.meta for each in chunk if each.is_missing]
            if sweep.phase == "delete":
                self._delete(missing)
            covered = sum(each.is_covered for each in chunk)
            self._state.pass_records(chunk[-1].meta.key_hash, covered=covered, missing=len(missing))
            if len(chunk) == _RECORDS_PER_CHECKPOINT:
                self._run.checkpoint()
                if not self._may_go_on():
                    return
        self._end_phase(self._sweep)

    def _compared_records(self, sweep: SweepInProgress) -> Iterator[_Compared]:
        reads = [sweep_rules.first_read(self._connector, sweep)]
        if sweep.phase != "count" and self._reads_again:
            reads.append(sweep_rules.second_look(self._connector, sweep))
        records = self._sink.records(sweep.after, contents=any(read.covers for read in reads))
        for record, seen in self._beside_seen(records):
            covered = all(sweep_rules.covers(read, sweep, record) for read in reads)
            yield _Compared(record.meta, covered, covered and not seen and record.meta.fetched < sweep.began)

    def _beside_seen(self, records: Iterator[Record]) -> Iterator[tuple[Record, bool]]:
        """Tells of each record whether its key was seen, with only a window of the seen keys in memory.

        The records come in the order of their key hashes, and a fixed share of that range holds about as many keys.
        """
        span = 2**64 * _KEYS_IN_MEMORY // max(self._sweep.seen, 1)
        window: set[bytes] = set()
        end = b""
        for record in records:
            if (start := mark(record.meta.key_hash)) > end:
                end = min(int.from_bytes(start) + span, 2**64 - 1).to_bytes(len(start))
                window.clear()
                for marks in self._seen.pages(self._sweep.began):
                    window.update(seen for seen in marks if start <= seen <= end)
                    self._lease.keep()
            yield record, start in window

    def _delete(self, missing: list[RecordMeta]) -> None:
        """Enqueues the absences. They agree with the list as it was read, so its validator can still be trusted."""
        poll = self._run.partition.poll
        validator, listing = poll.validator, None if self._connector.detail else self._sweep.listing
        # They are gone as of the sweep's start, so that anything observed since outranks that.
        began, suspect = self._sweep.began, self._connector.detail is not None
        may_have_shifted = suspect and self._sweep.could_shift
        self._pass_on([absence_of(meta, began, suspect=suspect, may_have_shifted=may_have_shifted) for meta in missing])
        self._state.set_listing(listing)
        if listing:
            poll.trust_validator(validator)

    def _end_phase(self, sweep: SweepInProgress) -> None:
        if sweep.phase != "count" and sweep.missing != sweep.missing_at_first:
            self._state.set_listing(None)  # A record that the first read lacks is to stay.
        if sweep.phase == "delete" or not sweep.missing:
            self._finish(held=0)
        elif sweep.phase == "count" and self._reads_again:
            self._begin_second_look(sweep)
        elif not sweep.force and is_mass_delete(sweep.missing, sweep.covered):
            self._finish(held=sweep.missing)
        else:
            self._state.enter("delete")

    def _begin_second_look(self, sweep: SweepInProgress) -> None:
        """Enters the second look, which may have to wait until `{{ cursor_end }}` lies past the first read."""
        request = sweep_rules.second_look(self._connector, sweep).request.over(self._connector.request)
        earliest = walking.earliest_second_look(self._connector, request, sweep.blind_spots)
        self._state.enter("reread")
        self._state.put_off(earliest)
        if 0 < (pause := earliest - self._run.now()) <= SHORT_WAIT:
            self._run.sleep(pause + 0.01)

    def _finish(self, *, held: int) -> None:
        swept_at = sweep_rules.swept_at(self._connector, self._state, self._sweep)
        self._state.finish(swept_at, held=held, widest=sweep_rules.widest(self._connector))
