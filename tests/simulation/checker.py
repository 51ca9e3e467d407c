"""Judges P1 to P6 from what the source held and what the receiver got. It imports nothing of the engine."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from botocore.exceptions import BotoCoreError, ClientError

from tests.simulation.documents import BUDGET_WINDOW, TRIGGER_COLOUR
from tests.simulation.scenario import MAX_LAG
from tests.simulation.world import Fault

_NEWS_TRAVELS = 3
"""Seconds that a wait may take to reach the functions that are already at work."""
_HARMLESS = (None, Fault.STALE, Fault.PARTIAL, Fault.REPEATED)
ALARMS = ("Overdue", "Quiet", "Suspended", "HoldingDeletes", "SweepsFailing", "WithDeadLetters")


class Violation(NamedTuple):
    promise: str
    what: str
    key: str | None = None


def violations(schedule):
    senders = {id(call.request): call for call in schedule.world.calls if call.service == "http"}
    troubled = _troubled(schedule)
    found = [*_defects(schedule), *_repeats(schedule, senders, troubled), *_rudeness(schedule, senders, troubled)]
    for subscriber in schedule.subscribers:
        for check in (missing, _untruths, _disorder, _triggers, _batches, _silence):
            found += check(schedule, subscriber)
    return found


def _attempts(schedule, subscriber):
    url = f"https://hooks.test/{subscriber.name}/{subscriber.life}"
    return [attempt for attempt in schedule.receiver.attempts if attempt.request.url == url]


def _stories(schedule, subscriber, kind="item."):
    """By key, the accepted events of that kind in revision order, each once."""
    stories = defaultdict(dict)
    for attempt in _attempts(schedule, subscriber):
        if attempt.accepted and attempt.event["type"].startswith(kind):
            stories[attempt.event["data"]["key"]].setdefault(attempt.event["data"]["revision"], attempt)
    return {key: [story[revision] for revision in sorted(story)] for key, story in stories.items()}


def _content(schedule, item):
    marks = ("stamp", "version") if schedule.scenario.ignores_marks else ()
    return {name: value for name, value in item.items() if name not in marks}


def _held(schedule, change):
    return change.fields and _content(schedule, schedule.source.item(change))


def _told(schedule, attempt):
    return None if attempt.event["type"] == "item.deleted" else _content(schedule, attempt.event["data"]["item"])


def missing(schedule, subscriber):
    """P1: the receiver ends up knowing each item's latest state. Dead letters have been replayed by then."""
    stories = _stories(schedule, subscriber)
    for key, changes in schedule.source.history.items():
        latest, story = _held(schedule, changes[-1]), stories.get(key)
        known = [_told(schedule, story[-1])] if story else _needing_no_event(schedule, subscriber, changes)
        if latest not in known:
            yield Violation("P1", f"the source holds {latest}, and the receiver {known[-1]}", key)


def _needing_no_event(schedule, subscriber, changes):
    """Under `start: now`, any state that the first walk may have met, unless it is stamped after that began."""
    if schedule.scenario.start == "beginning":
        return [None]
    early = [change for change in changes if change.serial < (subscriber.baseline_end or len(schedule.source.log) + 1)]
    dated = schedule.scenario.cursor == "timestamp" and subscriber.walking_at
    silent = [_held(schedule, change) for change in early if not (dated and change.stamp >= subscriber.walking_at)]
    surely_recorded = len(early) == 1 and early[0].at < schedule.began
    return silent if surely_recorded else [None, *silent]


def _untruths(schedule, subscriber):
    """P2, P3, P4: an item's events follow states that it really had, forwards, and each says something new."""
    from_now = schedule.scenario.start == "now"
    for key, story in _stories(schedule, subscriber).items():
        changes = schedule.source.history[key]
        if from_now and changes[-1].at < schedule.began:
            yield Violation("P2", "announced under start: now, though it never changed", key)
        ahead = iter(changes)
        for attempt in story:
            told, revision = _told(schedule, attempt), attempt.event["data"]["revision"]
            if not any(change.at <= attempt.at and _held(schedule, change) == told for change in ahead):
                promise, what = ("P3", "is no later state of the source's") if told else ("P4", "is a false delete")
                yield Violation(promise, f"revision {revision} {what}", key)
                break
        if story[0].event["data"]["revision"] > 1 + from_now:
            yield Violation("P1", "its first revision never came", key)
        for before, after in pairwise(story):
            yield from _bad_step(_told(schedule, before), _told(schedule, after), before.event, after.event)


def _bad_step(old, new, before, after):
    key, revision = after["data"]["key"], after["data"]["revision"]
    if revision != before["data"]["revision"] + 1:
        yield Violation("P1", f"revision {revision - 1} never came", key)
    elif old == new:
        yield Violation("P2", f"revision {revision} changes nothing", key)
    elif (after["type"] == "item.created") != (old is None):
        yield Violation("P2", f"revision {revision} is {after['type']}, after {before['type']}", key)
    elif old and new and after["data"]["previous"] != {name: old[name] for name in old if old[name] != new[name]}:
        yield Violation("P2", f"revision {revision} has the wrong previous values", key)


def _disorder(schedule, subscriber):
    """P3: only a dead letter comes late, which is a revision that has failed all its attempts."""
    attempts = [attempt for attempt in _attempts(schedule, subscriber) if "revision" in attempt.event["data"]]
    highest = defaultdict(int)
    for attempt in (attempt for attempt in attempts if attempt.accepted):
        key, revision = attempt.event["data"]["key"], attempt.event["data"]["revision"]
        if revision < highest[key] and _failures(schedule, attempt) < schedule.scenario.attempts:
            yield Violation("P3", f"revision {revision} came after {highest[key]}", key)
        highest[key] = max(highest[key], revision)
    if schedule.scenario.one_at_a_time and any(later.at < earlier.ended for earlier, later in pairwise(attempts)):
        yield Violation("P3", "two deliveries overlapped under ordering: subscription")


def _failures(schedule, attempt):
    """Of the same revision, also those that never reached the receiver."""

    def about(request):
        return request.url, *map(request.json["data"].get, ("key", "revision"))

    calls = (call for call in schedule.world.calls if call.operation == "hooks.test" and call.at < attempt.at)
    failed = (call for call in calls if not (call.reply and call.reply.ok) or call.fault is Fault.REPLY_LOST)
    return sum(about(call.request) == about(attempt.request) for call in failed)


def _triggers(schedule, subscriber):
    """P1, P2: a trigger is entered and left exactly where the item's events cross it."""
    if not schedule.scenario.triggers or schedule.scenario.start == "now":
        return
    crossings = _stories(schedule, subscriber, "trigger.")
    for key, story in _stories(schedule, subscriber).items():
        inside = [False, *((_told(schedule, attempt) or {}).get("colour") == TRIGGER_COLOUR for attempt in story)]
        due = ["trigger.entered" if now else "trigger.left" for was, now in pairwise(inside) if was != now]
        if due != (told := [attempt.event["type"] for attempt in crossings.get(key, [])]):
            yield Violation("P1", f"expected {due}, and got {told}", key)


def _batches(schedule, subscriber):
    """P2: no change is counted twice."""
    events = {attempt.event["id"]: attempt.event for attempt in _attempts(schedule, subscriber)}.values()
    done = sum(event["data"]["done"] for event in events if event["type"] == "batch.completed")
    if done > (changes := sum(event["type"].startswith("item.") for event in events)):
        yield Violation("P2", f"the batches count {done} changes as done, of {changes}")


def _troubled(schedule):
    """The invocations that could not be sure of finishing what they had begun."""
    world = schedule.world
    troubled = {call.invocation for call in world.calls if call.fault not in _HARMLESS}
    for invocation in world.invocations:
        receipts = {record["receiptHandle"] for record in invocation.event.get("Records", ())}
        if invocation.outcome != "returned" or receipts & schedule.lost_acknowledgements:
            troubled.add(invocation)
    return troubled


def _repeats(schedule, senders, troubled):
    """P2: one id and one body for each change, sent again only if a delivery may have failed."""
    first, ids, settled = {}, {}, set()
    for attempt in schedule.receiver.attempts:
        event, identifier = attempt.event, attempt.request.headers["webhook-id"]
        key = event["data"].get("key")
        if first.setdefault(identifier, attempt.request.body) != attempt.request.body or identifier != event["id"]:
            yield Violation("P2", f"{identifier} has two bodies", key)
        change = attempt.request.url, key, event["data"].get("revision"), event["type"]
        if key and ids.setdefault(change, identifier) != identifier:
            yield Violation("P2", f"revision {change[2]} has two ids", key)
        if identifier in settled:
            yield Violation("P2", f"{event['type']} {change[2]} was sent again, though nothing had failed", key)
        sender = senders[id(attempt.request)].invocation
        if attempt.accepted and sender not in troubled:
            settled.add(identifier)


def _rudeness(schedule, senders, troubled):
    """P5. A request that was frozen on its way is late through no decision of the engine's."""
    visits = [visit for visit in schedule.api.visits if not senders[id(visit.request)].invocation.frozen_until]
    if most := schedule.scenario.rate_limit:
        for first, last in zip(visits, visits[most:], strict=False):
            if last.at - first.at < BUDGET_WINDOW:
                yield Violation("P5", f"{most + 1} requests from {first.at - schedule.began:.1f}s on broke the budget")
    for told in (visit for visit in visits if visit.wait and senders[id(visit.request)].invocation not in troubled):
        for visit in visits:
            same_gate = most or (visit.subscriber == told.subscriber and not schedule.scenario.reborn)
            if same_gate and _NEWS_TRAVELS < visit.at - told.answered_at < told.wait:
                yield Violation("P5", f"a request at {visit.at - schedule.began:.1f}s ignored a wait")


def _silence(schedule, subscriber):
    """P6: a stall has a cause and an alarm, and a subscription that is well has neither."""
    visits = [visit for visit in schedule.api.visits if visit.subscriber == subscriber.name]
    reads = [visit.answered_at for visit in visits if visit.request.path == "/items" and 200 <= visit.status < 400]
    if schedule.scenario.max_items and schedule.scenario.one_at_a_time:  # such polls work off what was read before
        reads += [attempt.at for attempt in _attempts(schedule, subscriber)]

    def is_stalled(at):
        return not any(at - MAX_LAG - 60 < read < at for read in [schedule.calm_at, *reads])

    for at, status in subscriber.statuses:
        if is_stalled(at) and not status.cause:
            yield Violation("P6", f"stalled at {at - schedule.began:.0f}s, with no cause in the status")
    for metrics in schedule.world.metrics:
        if metrics["at"] > schedule.calm_at and is_stalled(metrics["at"]) and not metrics["Overdue"]:
            yield Violation("P6", f"stalled at {metrics['at'] - schedule.began:.0f}s, with no alarm")
    status, metrics = subscriber.statuses[-1][1], schedule.world.metrics[-1]
    due = ["WithDeadLetters"] * schedule.scenario.bad_item
    if (alarms := [name for name in ALARMS if metrics[name]]) != due or status.state != "active":
        yield Violation("P6", f"long after the storm it is {status.state} ({status.cause}), with alarms: {alarms}")


def _defects(schedule):
    """Whatever a function raises must stem from a fault, and nothing may be left in a queue."""
    world = schedule.world
    struck = {call.invocation for call in world.calls if call.fault}
    for invocation in (invocation for invocation in world.invocations if invocation.error):
        error = invocation.error
        if not (invocation in struck and (isinstance(error, BotoCoreError | ClientError) or _gave_up(error))):
            yield Violation("P6", f"the {invocation.name} raised {error!r}")
    if world.queue.dead:
        yield Violation("P1", "a message reached the queue's own dead-letter queue")


def _gave_up(error):
    return type(error).__name__ == "Incomplete"
