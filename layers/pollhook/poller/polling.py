"""A poll: one walk from the cursor, with a checkpoint for each page."""

from contextlib import closing
from decimal import Decimal

from pollhook.aws.seen import Seen
from pollhook.aws.staged import Staged
from pollhook.model.exact_json import digest_of
from pollhook.model.observation import Observation
from pollhook.model.paging import TokenCursor, UrlCursor
from pollhook.model.state import Sweeping
from pollhook.model.walk import Care, Walk
from pollhook.poller.context import Context
from pollhook.poller.intake import Admission, Intake
from pollhook.poller.reader import CursorExpired, DeadEnd, PositionRefused, Reader, Step
from pollhook.rules import admission, agenda, cursors, schedules, sweeps, walking

_KNOWN_PAGES = 3


class Polling:
    def __init__(self, run: Context, reader: Reader, intake: Intake) -> None:
        self._run, self._reader, self._intake = run, reader, intake
        self._lease, self._setup, self._connector = run.lease, run.setup, run.setup.connector
        self._staged = Staged(run.stack.data, run.setup.address.id)
        self._has_reset = False

    def poll(self) -> None:
        """Gets as far as the run's time allows. Raises Failure or Wait."""
        lease = self._lease
        if lease.progress.staged and lease.progress.walk is None:
            self._release_staged(lease.progress.owed_since or self._run.now())
            return
        stored = lease.progress.walk
        if stored and stored.shape != walking.shape(self._connector, self._connector.request):
            stored = None
        if stored and self._riding:  # its last page may have been read before, and shown items that are gone now
            lease.note(sweep=self._riding.but(listing=None))
        try:
            self._walk(stored or self._begin())
        except CursorExpired:
            if self._has_reset or (lease.progress.cursor is None and lease.progress.walk is None):
                raise
            self._reset()
            self._walk(self._begin())
        except PositionRefused:
            if stored is None or lease.progress.walk is not stored:
                raise
            self._walk(self._begin())
        except DeadEnd:
            lease.note(walk=None)
            raise

    def _begin(self) -> Walk:
        progress, connector, now = self._lease.progress, self._connector, self._run.now()
        riding = progress.sweep if progress.sweep and progress.sweep.phase == "riding" else None
        if riding or (connector.deletes == "absent" and progress.sweep is None):
            self._ride(riding.index if riding else None, riding)
        self._lease.note(walk=None)
        care: Care = "past_cursor" if connector.stamp_field else "never"
        # Without stamps to go by, a hidden row is lost for good behind a cursor, and taken for new after a baseline.
        silent_baseline = self._setup.subscription.start == "now" and not progress.baseline_done
        if not connector.stamp_field and (progress.is_instant or (silent_baseline and not connector.cursor)):
            care = "always"
        since = cursors.since(connector.cursor, progress.cursor, progress.horizon)
        return walking.begin(
            connector, connector.request, now, since=since, origin=progress.cursor, existed=progress.high, care=care
        )

    def _reset(self) -> None:
        self._has_reset = True
        self._lease.note(cursor=None, high=None)
        if self._connector.sweeps:
            self._ride(sweeps.widest(self._connector), self._lease.progress.sweep)

    def _ride(self, index: int | None, earlier: Sweeping | None) -> None:
        """Lets the walk that is about to begin serve as a sweep's first read."""
        sweep = agenda.new_sweep(self._setup, self._lease.progress, index, self._run.now())
        pushes = self._connector.push and self._connector.push.items
        sweep = sweep.but(phase="riding", listing="" if index is None and not pushes else None)
        self._lease.note(sweep=sweep.but(asked=earlier.asked, force=earlier.force) if earlier else sweep)

    def _walk(self, walk: Walk) -> None:
        lease = self._lease
        validator = lease.progress.validator
        if validator and self._riding and lease.progress.reconciled != _listed("", validator.page):
            validator = None  # the sweep needs the keys
        request = self._connector.request
        with closing(self._reader.steps(request, walk, self._run.may_go_on, urgent=True, validator=validator)) as steps:
            for step in steps:
                if self._take(step).cut:
                    self._finish(walk.began)
                    return
                if not step.walk.done:
                    lease.checkpoint()
        if lease.progress.walk is None:
            self._release_staged(walk.began)

    def _take(self, step: Step) -> Admission:
        """Deals with one page, and moves the cursor and the position past it, unless it was cut short."""
        lease, walk = self._lease, step.walk
        lease.note(clock=step.fetched, backoff=None)
        if not lease.progress.baseline_done and lease.progress.baseline_at is None:
            lease.note(baseline_at=walk.date or Decimal(int(walk.began)))
        taken = self._admit(step)
        if taken.cut:
            return taken
        if self._riding:
            self._show_sweep(self._riding, step)
        lease.note(cursor=cursors.committed(self._connector, walk), walk=None if walk.done else walk)
        if walk.done:
            lease.note(validator=step.validator if taken.settled else None, baseline_done=True, baseline_at=None)
            lease.note(high=walk.high if walk.high != lease.progress.cursor else None)
        return taken

    def _admit(self, step: Step) -> Admission:
        lease, page = self._lease, step.page
        if page is None or not page.observations or page.digest in lease.progress.known_pages:
            self._run.tally.known += len(page.observations) if page else 0
            return Admission(cut=False, settled=True)
        observations = admission.prepared(self._setup, lease.progress, page)
        if isinstance(self._connector.cursor, TokenCursor | UrlCursor):
            # A feed's old entry is history however often it is read, so all its polls count as one witness.
            observations = [observation.but(walk=0) for observation in observations]
        if admission.needs_staging(self._setup) and not (step.walk.done and step.walk.pages == 1):
            return self._stage(observations, step.walk)
        taken = self._intake.admit(observations, room=self._room)
        if taken.settled:
            lease.note(known_pages=(page.digest, *lease.progress.known_pages)[:_KNOWN_PAGES])
        return taken

    @property
    def _room(self) -> int | None:
        most = self._setup.subscription.max_items_per_poll
        return None if most is None else max(most - self._lease.progress.taken, 0)

    @property
    def _riding(self) -> Sweeping | None:
        sweep = self._lease.progress.sweep
        return sweep if sweep and sweep.phase == "riding" else None

    def _show_sweep(self, sweep: Sweeping, step: Step) -> None:
        page, reconciled = step.page, self._lease.progress.reconciled
        listing = None if sweep.listing is None or page is None else _listed(sweep.listing, page.digest)
        if page is None or (step.walk.done and listing is not None and listing == reconciled):
            self._lease.note(sweep=sweep.but(phase="read", listing=None) if sweep.asked else None)
            return  # the list is as it was when nothing was missing from it
        slots = sweeps.slots_in(page)
        Seen(self._run.stack.data, self._setup.address.id).add(sweep.began, slots)
        phase = "count" if step.walk.done else "riding"
        self._lease.note(sweep=sweep.but(phase=phase, listing=listing, seen=sweep.seen + len(slots)))

    def _stage(self, observations: list[Observation], walk: Walk) -> Admission:
        unknown, _ = self._intake.sift(observations)
        first = -walk.rows if admission.is_descending(self._setup) else walk.rows - len(unknown)
        self._staged.add(list(enumerate(unknown, first)))
        self._lease.note(staged=self._lease.progress.staged or bool(unknown))
        return Admission(cut=False, settled=False)

    def _release_staged(self, began: float) -> None:
        """Enqueues what the walk has set aside, oldest first, and then the poll is over."""
        while self._lease.progress.staged:
            waiting = self._staged.oldest()
            if self._intake.admit(list(waiting.values()), room=self._room).cut:
                break
            self._staged.delete(list(waiting))
            self._lease.note(staged=bool(waiting))
            if waiting and not self._run.may_go_on():
                return
        self._finish(began)

    def _finish(self, began: float) -> None:
        """The poll is over: complete, or at `max_items_per_poll`."""
        lease = self._lease
        progress = lease.progress
        complete = progress.walk is None
        polled_at = round(began if complete else self._run.now(), 3)
        owed = progress.owed_since if complete and (progress.owed_since or 0) > began else None
        idle_polls = (
            0 if progress.taken or not self._setup.subscription.schedule.idle_every else progress.idle_polls + 1
        )
        lease.note(owed_since=owed, polled_at=polled_at, taken=0, idle_polls=idle_polls, backoff=None)
        lease.alarm_times["overdue_at"] = schedules.overdue_at(self._setup.subscription, polled_at)
        if not (progress.sweep and progress.sweep.phase != "riding" and agenda.kind_of(progress.sweep) == "poll"):
            self._intake.close_batch()  # else its deletes belong to the batch too


def _listed(so_far: str, page_digest: str) -> str:
    return digest_of(so_far, page_digest, size=8)
