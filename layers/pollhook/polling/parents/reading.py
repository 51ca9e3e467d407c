"""The visit to a list that the API has. It is polled and swept by the same code as a plain list."""

from functools import cached_property

from pollhook.errors import Failure, NoToken, Unauthorized, Wait
from pollhook.polling.parents.own_list import OwnList
from pollhook.polling.parents.visit import Visit
from pollhook.polling.poll import Poll
from pollhook.polling.reader import Reader
from pollhook.polling.sweep import Sweeper
from pollhook.state.parents import Findings

_FAILURES_WITH_RETRIES = 3
"""Once this many lists have failed in a run, a failed request is not tried again, since the others have to wait."""


class ReadingVisit(Visit):
    """Goes on with the list's poll and with its sweep, whichever is due."""

    def __init__(self, own: OwnList) -> None:
        super().__init__(own)
        self._polls, self._sweeps = own.partition.poll, own.partition.sweep
        self._reader = Reader(own.run, own.family.apis)

    @property
    def has_work(self) -> bool:
        return self._poll_is_due or self._sweep_is_due

    def start(self) -> bool:
        try:
            return self._sweeper.start() if self._sweep_goes_first else self._poll.start()
        except (Failure, Wait):
            return False  # `finish` meets the same, in its proper order.

    @property
    def is_ready(self) -> bool:
        return self._reader.has_first_answer

    def wait(self, seconds: float | None = None) -> None:
        self._reader.wait_for_first_answer(seconds)

    @property
    def findings(self) -> Findings:
        row, polls, sweeps, now = self.list.row, self._polls, self._sweeps, self._run.now()
        if not self.list.is_active:
            return Findings()
        findings = Findings(
            parents=int(row is not None),
            unsettled=row is not None and not self.list.partition.is_settled,
            in_first_read=not (polls.first_read_done or polls.backoff),
            first_read_fails=polls.backoff is not None and not polls.first_read_done,
            held_deletes=sweeps.held.count if sweeps.held else 0,
        )
        if backoff := polls.backoff or sweeps.backoff:
            findings = findings.but(
                failing=int(row is not None),
                failing_since=row.failing_since if row else None,
                error=f"the list of parent {row.meta.key} fails: {backoff.error}" if row else backoff.error,
                reason=backoff.reason,
                retry_at=max(backoff.until, now + 1) if backoff.may_pass else None,
            )
            return findings.but(owed_since=None if polls.backoff or self._sweep_is_in_the_way else self._owed_since)
        if (sweep := sweeps.current) and now < sweep.not_before and (self._sweep_is_in_the_way or not self.has_work):
            return findings.but(go_on_at=sweep.not_before)
        return findings.but(owed_since=self._owed_since, go_on_at=0 if sweep else None)

    @property
    def _owed_since(self) -> float | None:
        """The start of the poll that the list has yet to finish. A first read is part of the very first poll."""
        if (sweep := self._sweeps.current) and sweep.is_part_of_poll and not self._sweeps.from_poll:
            return sweep.began / 1_000_000
        if not self._polls.is_unfinished:
            return None
        return (self._polls.owed_since or 0) if self._polls.first_read_done else 0

    # What is due

    @property
    def _poll_is_due(self) -> bool:
        backoff = self._polls.backoff
        may_ask = self.list.is_active and not (backoff and self._run.now() < backoff.until)
        return may_ask and self._polls.is_unfinished and not self._sweep_is_in_the_way

    @property
    def _sweep_is_due(self) -> bool:
        sweeps = self._sweeps
        if not self.list.is_active or sweeps.current is None or sweeps.from_poll:
            return False
        return self._run.now() >= max(sweeps.current.not_before, sweeps.backoff.until if sweeps.backoff else 0)

    @cached_property
    def _sweep_goes_first(self) -> bool:
        """A sweep takes turns with the polls, which may otherwise use up every visit's time or requests.

        This is decided once, since the reply to the first request must go to whichever of the two has sent it.
        """
        is_its_turn = self._sweeps.current and self._sweeps.current.turned_away and self._polls.first_read_is_enqueued
        return self._sweep_is_due and (bool(is_its_turn) or not self._poll_is_due)

    @property
    def _sweep_is_in_the_way(self) -> bool:
        """Whether a poll must wait for the end of a sweep. Beside one it finds no deletes, and it may be the last."""
        polls_find_deletes = self._run.setup.connector.deletes == "absent"
        return polls_find_deletes and self._sweeps.current is not None and not self._sweeps.from_poll

    # The work

    def _work(self) -> None:
        if row := self.list.row:
            self._reader.retries = row.failing_since is None and self.list.family.failures < _FAILURES_WITH_RETRIES
        try:
            self._poll_and_sweep()
        except Wait:
            self.is_served = self._reader.has_had_an_answer
            raise

    def _poll_and_sweep(self) -> None:
        if has_swept := self._sweep_goes_first:
            self._go_on_sweeping()
        if self._poll_is_due and (not has_swept or self._run.may_go_on()):
            if self._sweep_is_due and not has_swept:
                self._sweeps.count_turned_away()
            self._go_on_polling()
            if self._sweep_is_due and not self._polls.is_unfinished and self._run.may_go_on():
                self._go_on_sweeping()

    def _go_on_polling(self) -> None:
        polls = self._polls
        if polls.owed_since is None:
            polls.owe(self._run.now())
        try:
            if (began := self._poll.go_on()) is not None and polls.is_complete:
                polls.finish(began)
        except NoToken:
            raise
        except Failure as failure:
            polls.back_off(failure, self._run.now(), self._run.stack.runtime.random())
            self._note_failure(failure, stops_all=self.list.row is None)

    def _go_on_sweeping(self) -> None:
        try:
            self._sweeper.go_on()
        except NoToken:
            raise
        except Failure as failure:
            self._sweeps.back_off(failure, self._run.now(), self._run.stack.runtime.random())
            self._note_failure(failure, stops_all=False)

    def _note_failure(self, failure: Failure, *, stops_all: bool) -> None:
        """Lets the round go past a parent's list even if it got a 401, which may be for that list alone."""
        self.list.family.failures += 1
        self.is_served = self.list.row is not None
        if stops_all or isinstance(failure, Unauthorized):
            raise failure

    @cached_property
    def _poll(self) -> Poll:
        return Poll(self._run, self._reader, self.list.sink)

    @cached_property
    def _sweeper(self) -> Sweeper:
        return Sweeper(self._run, self._reader, self.list.sink, gives_way=lambda: False)
