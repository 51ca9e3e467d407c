"""Suspends a subscription whose destination keeps failing, and resumes it when a delivery succeeds."""

from itertools import islice

from pollhook.aws import lifecycle
from pollhook.model.messages import Parcel, Probe, Replay
from pollhook.model.sections import MINUTE
from pollhook.model.setbacks import Refusal
from pollhook.worker.context import Context, Later

_ITEMS_IN_A_ROW = 5
_ABOUT_THE_EVENT = (413, 422)
"""Not 400, which is also how receivers answer every event when their signing secret is wrong."""
_UNAVAILABLE = (502, 503, 504)
_WATCHDOG_PERIOD = 5 * MINUTE


def note_success(task: Context) -> None:
    task.subscriber.has_delivered = True
    state = task.state
    if state.suspended:
        lifecycle.unsuspend(task.stack, task.setup.subscription, state)
        task.subscriber.forget()
    elif state.refused:
        task.subscriber.learn(task.stack.states.set(state.id, refused=None))


def calls_for_suspension(task: Context, parcel: Parcel, refusal: Refusal, failed: int) -> bool:
    """An event that was refused before says little about the destination. One that cannot be reached says enough."""
    if refusal.status == 410:
        return True
    # After a `resume` that came too soon, there may be no event left that has not been refused.
    repeated = failed > 1 or (parcel.refused and refusal.status not in _UNAVAILABLE)
    telling = refusal.unreachable or not (repeated or refusal.status in _ABOUT_THE_EVENT)
    if not telling or task.subscriber.has_delivered:
        return False
    state = task.subscriber.learn(task.stack.states.count_refusal(task.setup.address.id, parcel.label.slot))
    return len(state.refused) >= _ITEMS_IN_A_ROW


def suspend(task: Context, cause: str) -> None:
    stack = task.stack
    if state := stack.states.set(task.setup.address.id, "attribute_not_exists(#suspended)", suspended=cause):
        stack.queue.send(state.address, Probe(persistent=True))
        lifecycle.announce(stack, task.setup.subscription, state.but(suspended=None), state)
    task.subscriber.forget()


def probe(task: Context, message: Probe) -> None:
    """Has one parked item tried, a different one each time, so that one bad event cannot prolong the suspension.

    Where all items share one line, the replay begins with the oldest whichever is chosen.
    """
    if not task.state.suspended:
        return
    if task.receives > 1 or not message.persistent:
        parked = list(islice((label for label in task.letters.labels(page_size=100) if label.parked), 100))
        if not parked:
            lifecycle.unsuspend(task.stack, task.setup.subscription, task.state)
            return
        chosen = parked[int(task.stack.runtime.random() * len(parked))]
        task.stack.queue.send_in_order(task.setup, [Replay(slot=chosen.slot, parked_only=True, trial=True)])
    delay = max(task.retry_delay(task.receives), task.receives)
    if message.persistent and delay < _WATCHDOG_PERIOD and task.receives < 30:
        raise Later(delay)
