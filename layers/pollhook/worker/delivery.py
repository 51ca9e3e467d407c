"""Delivers a parcel's events in order, and sees to it that each is delivered, tried again, or a dead letter."""

from typing import NamedTuple

from pollhook.aws.logs import logger
from pollhook.model.messages import Attempts, Parcel
from pollhook.model.setbacks import Refusal
from pollhook.worker import health, sending
from pollhook.worker.context import Context, Later


class Delivery(NamedTuple):
    succeeded: bool
    result: str | None = None


def deliver(task: Context, parcel: Parcel, *, trial: bool = False) -> Delivery:
    """Raises Later while attempts remain. A `trial` is made in spite of a suspension, and once only."""
    # Attempts are counted for each message, so a replay has its own. Not by receives: most of those try nothing.
    name = f"{task.message_id}#{parcel.label.id}"
    attempts = task.work.attempts(name) if task.receives > 1 else Attempts()
    start, result = max(attempts.delivered, parcel.delivered), None
    for index in range(start, len(parcel.events)):
        parcel = parcel.but(delivered=index)
        if (cause := task.state.suspended) and not trial:
            return shelve(task, parcel.but(refused=parcel.refused or attempts.failed > 0), cause, parked=True)
        if not task.has_time(sending.seconds_needed(task)):
            if index > start:
                task.work.save_attempts(name, Attempts(delivered=index))
            raise Later(0)
        try:
            result = sending.send(task, parcel.events[index]) or result
        except Refusal as refusal:
            failed = attempts.failed + 1
            if not (outcome := _give_up(task, parcel, refusal, failed)):
                task.work.save_attempts(name, Attempts(failed=failed, delivered=index))
                raise Later(max(task.retry_delay(failed), refusal.pause)) from None
            return outcome
        attempts = Attempts()
        if parcel.label.key is not None or parcel.label.parked:  # a notice that gets through proves too little
            health.note_success(task)
    return Delivery(succeeded=True, result=result)


def _give_up(task: Context, parcel: Parcel, refusal: Refusal, failed: int) -> Delivery | None:
    """None if there is to be another attempt."""
    address, error = task.setup.address, str(refusal)
    fields = {"tenant": address.tenant, "subscription": address.name, "key": parcel.label.key, "error": error}
    logger.warning("delivery failed", exc_info=refusal.__cause__, **fields)  # type: ignore[arg-type]
    refused = parcel.but(refused=True)
    if task.state.suspended:
        return shelve(task, refused, error, parked=True)
    if health.calls_for_suspension(task, parcel, refusal, failed):
        parked = shelve(task, refused, error, parked=True)  # first, so that the probe has something to try
        health.suspend(task, error)
        return parked
    return shelve(task, refused, error, parked=False) if failed >= task.setup.subscription.retry.attempts else None


def shelve(task: Context, parcel: Parcel, error: str, *, parked: bool) -> Delivery:
    address = task.setup.address
    at = parcel.label.at if parked and parcel.label.parked else task.now()  # it keeps its place in the line
    task.letters.save(parcel.but(label=parcel.label.but(error=error, at=at, parked=parked)))
    task.subscriber.learn(task.stack.states.count_letter(address.id))
    if not parked:
        logger.error("dead letter", tenant=address.tenant, subscription=address.name, key=parcel.label.key, error=error)
    return Delivery(succeeded=False)


def deliver_letter(task: Context, parcel: Parcel, *, trial: bool = False) -> bool:
    if task.state.suspended and parcel.label.parked and not trial:
        return False
    succeeded = deliver(task, parcel, trial=trial).succeeded
    if succeeded:
        task.letters.delete(parcel.label.id)
    return succeeded


def deliver_in_turn(task: Context, parcel: Parcel, *, trial: bool = False) -> Delivery:
    """Delivers new events, after any earlier ones in their line that a suspension set aside."""
    slot, earlier = parcel.label.slot, []
    if task.state.letters or task.receives > 1:
        earlier = list(task.letters.labels(slot=slot)) if parcel.label.key is None else task.letters_in_line(slot)
    if any(label.id == parcel.label.id for label in earlier):  # shelved already, by a worker that then died
        task.subscriber.learn(task.stack.states.count_letter(task.setup.address.id))
        return Delivery(succeeded=False)
    for label in (label for label in earlier if label.parked):
        if (letter := task.letters.open(label.id)) and not deliver_letter(task, letter, trial=trial):
            still = task.letters.open(label.id)
            if still and still.label.parked:
                return shelve(task, parcel, still.label.error, parked=True)
    return deliver(task, parcel, trial=trial)
