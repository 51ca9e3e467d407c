"""Events that are about no single item: `batch.completed` and `subscription.state_changed`."""

import msgspec

from pollhook.aws.batches import Batches
from pollhook.model import limits
from pollhook.model.event import event_id, read_event, write_event
from pollhook.model.exact_json import Json
from pollhook.model.messages import BATCH, NOTICES, BatchEnd, Label, Notice, Parcel
from pollhook.model.stamps import as_iso, read_instant
from pollhook.worker import delivery
from pollhook.worker.context import Context, Later

_LONGEST_GLANCE = 30


def report_batch(task: Context, message: BatchEnd) -> None:
    address = task.setup.address
    batches = Batches(task.stack.data, address.id)
    if (event := batches.report(message.batch)) is None:
        if not (data := _summary(task, batches, message))["total"]:
            return
        event = write_event(address, event_id(address, message.batch), "batch.completed", as_iso(task.now()), data)
        batches.save_report(message.batch, event)
    if event:
        delivery.deliver_in_turn(task, Parcel(label=Label(id=f"{BATCH}{message.batch}-report"), events=(event,)))
        batches.save_report(message.batch, "")


def _summary(task: Context, batches: Batches, message: BatchEnd) -> Json:
    """Raises Later while outcomes are missing and there is time."""
    missing = batches.expected(message.batch)
    states: dict[str, str] = {}
    results, room = {}, limits.BATCH_RESULTS_BYTES
    for observation_id, outcome in batches.outcomes(message.batch):
        missing.discard(observation_id)
        if outcome.state != "unchanged":
            states[outcome.key or observation_id] = outcome.state
        if outcome.key and outcome.result and (room := room - len(outcome.result)) >= 0:
            results[outcome.key] = msgspec.Raw(outcome.result)
    if missing and (left := message.deadline - task.now()) > 0:
        raise Later(min(task.receives, _LONGEST_GLANCE, left))
    done = sum(state == "done" for state in states.values())
    counts = {
        "total": len(states) + len(missing),
        "done": done,
        "failed": len(states) - done,
        "timed_out": len(missing),
    }
    return {**counts, "results": results}


def deliver_notice(task: Context, message: Notice) -> None:
    """The news of a suspension gets one try in spite of it."""
    event = read_event(message.event)
    label = Label(id=f"{NOTICES}-{read_instant(event.timestamp)}-{event.id}")
    delivery.deliver_in_turn(task, Parcel(label=label, events=(message.event,)), trial=True)
