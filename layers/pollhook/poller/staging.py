"""Puts a poll's changes oldest first, where `ordering: subscription` meets a list that is not."""

from pollhook.aws.staged import Staged
from pollhook.model.observation import Observation
from pollhook.model.walk import Walk
from pollhook.poller.context import Context
from pollhook.poller.intake import Intake
from pollhook.rules import admission


class Staging:
    def __init__(self, run: Context, intake: Intake) -> None:
        self._run, self._lease, self._intake = run, run.lease, intake
        self._staged = Staged(run.stack.data, run.setup.address.id)

    def set_aside(self, observations: list[Observation], walk: Walk) -> None:
        unknown, _ = self._intake.sift(observations)
        first = -walk.rows if admission.is_descending(self._run.setup) else walk.rows - len(unknown)
        self._staged.add(list(enumerate(unknown, first)))
        self._lease.note(staged=self._lease.progress.staged or bool(unknown))

    def release(self) -> bool:
        """Enqueues what the poll has room for. False if the run has to end first."""
        run, lease = self._run, self._lease
        while lease.progress.staged:
            waiting = self._staged.oldest()
            if self._intake.admit(list(waiting.values()), room=admission.room(run.setup, lease.progress)).cut:
                break
            self._staged.delete(list(waiting))
            lease.note(staged=bool(waiting))
            if waiting and not run.may_go_on():
                return False
        return True
