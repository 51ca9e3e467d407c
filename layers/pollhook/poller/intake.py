"""Enqueues the observations that are not known already, so that a crash at any point loses none."""

from collections.abc import Sequence
from typing import NamedTuple

from pollhook.aws.batches import Batches
from pollhook.aws.records import Records
from pollhook.model.messages import BATCH, BatchEnd, Observed
from pollhook.model.observation import Note, Observation
from pollhook.model.setbacks import Wait
from pollhook.poller.context import Context
from pollhook.poller.ledger import Ledger
from pollhook.rules.known import novelty
from pollhook.runtime import chunks

_CHUNK = 500


class Admission(NamedTuple):
    cut: bool
    """`room` ran out before the last observation."""
    settled: bool
    """The same observations would all be dropped as known next time."""


class Intake:
    def __init__(self, run: Context) -> None:
        self._run = run
        self.ledger = Ledger(run)
        self.changes = 0
        """How many that are not silent this run has enqueued."""

    def sift(self, observations: Sequence[Observation]) -> tuple[list[Observation], set[str]]:
        """Those that are not known, and the slots of the ones among them that are older than what is."""
        run = self._run
        run.lease.keep()
        slots = [observation.slot for observation in observations]
        pending = self.ledger.entries(set(slots))
        heads = Records(run.stack.data, run.setup.address.id).heads(slots)
        unknown, older = [], set()
        for observation in observations:
            head, entries = heads.get(observation.slot), pending.get(observation.slot, ())
            verdict = novelty(observation, head, entries, immutable=run.setup.connector.immutable)
            if verdict == "older":
                older.add(observation.slot)
            if verdict != "known":
                unknown.append(observation.but(silent=False) if observation.silent and head else observation)
        run.tally.known += len(observations) - len(unknown)
        return unknown, older

    def admit(self, observations: Sequence[Observation], *, room: int | None = None) -> Admission:
        """`room` limits those that are news. Raises Wait if the worker is too far behind."""
        enqueued_before, settled = self._run.tally.enqueued, True
        for chunk in chunks(observations, _CHUNK):
            if self._run.tally.enqueued > enqueued_before and not self._run.has_time():
                raise Wait(self._run.now(), "the time budget is used up")
            unknown, older = self.sift(chunk)
            fitting = unknown
            if room is not None:
                # An older state never becomes known, so it would take the room again in every poll.
                news = [index for index, o in enumerate(unknown) if not (o.silent or o.slot in older)]
                fitting, room = unknown[: news[room]] if len(news) > room else unknown, room - len(news)
            if fitting:
                self.ledger.make_room()
                with self.ledger.trimming():
                    self._enqueue(fitting)
            if len(fitting) < len(unknown):
                return Admission(cut=True, settled=False)
            settled &= not older
        return Admission(cut=False, settled=settled)

    def _enqueue(self, observations: list[Observation]) -> None:
        run, lease = self._run, self._run.lease
        changes = sum(not observation.silent for observation in observations)
        if changes and lease.progress.batch is None and run.setup.subscription.wants("batch.completed"):
            lease.note(batch=run.stack.runtime.new_id())
        batch, identifier = lease.progress.batch, f"{int(run.now() * 1000):011x}{run.stack.runtime.new_id()[:12]}"
        observations = [
            observation.but(id=f"{identifier}-{index}", batch=None if observation.silent else batch)
            for index, observation in enumerate(observations)
        ]
        note = Note(id=identifier, entries=tuple(observation.sighting() for observation in observations))

        # The note goes first, and the fence second. If that holds, every later run finds the note, and no shortcut
        # that would let it overlook these items. If not, nothing is sent, and the note costs one harmless repeat.
        self.ledger.add(note)
        lease.progress = lease.progress.unsettled()
        lease.checkpoint()
        run.stack.queue.send_in_order(run.setup, [Observed(observation=observation) for observation in observations])
        if batch and changes:
            members = [observation.id for observation in observations if observation.batch]
            Batches(run.stack.data, run.setup.address.id).expect(batch, identifier, members)
        self.ledger.confirm(note)

        run.tally.enqueued += len(observations)
        self.changes += changes
        lease.note(taken=lease.progress.taken + changes)

    def close_batch(self) -> None:
        """Closed in the state first, so that nothing can join a batch that may have been reported."""
        run, lease = self._run, self._run.lease
        if (batch := lease.progress.batch) is None:
            return
        if (deadline := lease.progress.batch_deadline) is None:
            lease.note(batch_deadline=(deadline := run.now() + run.setup.subscription.batch_timeout))
            lease.checkpoint()
        run.stack.queue.send(run.setup.address, BatchEnd(batch=batch, deadline=deadline), group=BATCH + batch)
        lease.note(batch=None, batch_deadline=None)
