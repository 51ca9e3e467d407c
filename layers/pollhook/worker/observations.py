"""Deals with one observation: decide, store, then deliver."""

from pollhook.aws.batches import Batches
from pollhook.aws.records import Loaded, Records
from pollhook.model.messages import Label, Outcome, Parcel
from pollhook.model.observation import Observation
from pollhook.model.record import Record
from pollhook.model.setbacks import Failure
from pollhook.rules import changes
from pollhook.rules.items import GONE
from pollhook.worker import delivery
from pollhook.worker.context import Context
from pollhook.worker.details import fetch_detail


def process(task: Context, observation: Observation) -> None:
    address = task.setup.address
    records = Records(task.stack.data, address.id)
    loaded = records.load(observation.slot)
    if loaded and loaded.record.head.observation == observation.id:
        record, failed = loaded.record, False  # a repeat of the message: the decision stands
    else:
        record, failed = _decide(task, loaded, observation)
        if loaded is None or record != loaded.record:
            records.save(record, loaded)

    outcome = Outcome(key=observation.key, state="failed" if failed else "unchanged")
    if record.head.observation == observation.id:
        label = Label(id=f"{record.head.slot}-{record.head.revision:010}", key=record.head.key)
        events = changes.events(address, record)
        delivered, result = (
            delivery.deliver_in_turn(task, Parcel(label=label, events=events)) if events else (True, None)
        )
        outcome = outcome.but(state="done" if delivered else "failed", result=result)
    if observation.batch:
        Batches(task.stack.data, address.id).settle(observation.batch, observation.id, outcome)


def _decide(task: Context, loaded: Loaded | None, observation: Observation) -> tuple[Record, bool]:
    """The next record, and whether the observation became a dead letter on the way."""
    connector, record = task.setup.connector, loaded.record if loaded else None
    standing = changes.standing(connector, record.head if record else None, observation)
    if record and (standing in ("older", "doubted") or changes.outrun_by_detail(connector, record, observation)):
        return changes.passed_over(record, observation, doubted=standing == "doubted"), False
    if standing == "equal":
        return changes.marked(record, observation), False
    if observation.kind == "unreadable":
        _shelve(task, observation, observation.error or "")
        return changes.marked(record, observation), True
    if observation.kind in ("tombstone", "absent"):
        return changes.apply(task.setup, record, observation, None, None), False

    listed = changes.listed_item(connector, record, observation)
    if not connector.detail:
        return changes.apply(task.setup, record, observation, listed, None), False
    try:
        item = fetch_detail(task, connector.detail, observation.key or "")
    except Failure as failure:
        _shelve(task, observation, str(failure))
        if observation.silent and record is None:
            record = changes.apply(task.setup, None, observation, None, listed)
        return changes.marked(record, observation, incomplete=True), True
    if item is None and observation.kind == "suspect":
        observation = observation.but(kind="absent", digest=GONE)
    return changes.apply(task.setup, record, observation, item, listed), False


def _shelve(task: Context, observation: Observation, error: str) -> None:
    """Before the record is marked: the other way round, a crash would leave neither an event nor a letter."""
    label = Label(id=f"{observation.slot}-{observation.digest}", key=observation.key)
    delivery.shelve(task, Parcel(label=label, observation=observation), error, parked=False)
