"""A poll: one walk from the cursor, with a checkpoint for each page."""

from contextlib import closing
from decimal import Decimal

from pollhook.model.paging import TokenCursor, UrlCursor
from pollhook.model.walk import Care, Walk
from pollhook.poller.context import Context
from pollhook.poller.intake import Admission, Intake
from pollhook.poller.reader import CursorExpired, DeadEnd, PositionRefused, Reader, Step
from pollhook.poller.riding import Rider
from pollhook.poller.staging import Staging
from pollhook.rules import admission, agenda, cursors, schedules, sweeps, walking

_KNOWN_PAGES = 3


class Polling:
    def __init__(self, run: Context, reader: Reader, intake: Intake) -> None:
        self._run, self._reader, self._intake = run, reader, intake
        self._lease, self._setup, self._connector = run.lease, run.setup, run.setup.connector
        self._rider, self._staging = Rider(run), Staging(run, intake)
        self._has_reset = False

    def poll(self) -> None:
        """Gets as far as the run's time allows. Raises Failure or Wait."""
        lease = self._lease
        if lease.progress.staged and lease.progress.walk is None:
            if not self._staging.release():
                return
            # Only under a cap does working off an earlier read count as a poll: it may have been long ago.
            if self._setup.subscription.max_items_per_poll:
                self._finish(lease.progress.owed_since or self._run.now())
                return
        stored = lease.progress.walk
        if stored and stored.shape != walking.shape(self._connector, self._connector.request):
            stored = None
        if stored:
            self._rider.resume()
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
        self._rider.begin()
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
            self._rider.mount(sweeps.widest(self._connector))

    def _walk(self, walk: Walk) -> None:
        lease = self._lease
        validator = None if self._rider.needs_keys else lease.progress.validator
        request = self._connector.request
        with closing(self._reader.steps(request, walk, self._run.may_go_on, urgent=True, validator=validator)) as steps:
            for step in steps:
                if self._take(step).cut:
                    self._finish(walk.began)
                    return
                if not step.walk.done:
                    lease.checkpoint(wait=not self._reader.reads_ahead)
        if lease.progress.walk is None and self._staging.release():
            self._finish(walk.began)

    def _take(self, step: Step) -> Admission:
        """Deals with one page, and moves the cursor and the position past it, unless it was cut short."""
        lease, walk = self._lease, step.walk
        lease.note(clock=step.fetched, backoff=None)
        if not lease.progress.baseline_done and lease.progress.baseline_at is None:
            lease.note(baseline_at=walk.date or Decimal(int(walk.began)))
        taken = self._admit(step)
        if taken.cut:
            return taken
        self._rider.show(step)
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
            self._staging.set_aside(observations, step.walk)
            return Admission(cut=False, settled=False)
        taken = self._intake.admit(observations, room=admission.room(self._setup, lease.progress))
        if taken.settled:
            lease.note(known_pages=(page.digest, *lease.progress.known_pages)[:_KNOWN_PAGES])
        return taken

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
