"""The steps by which the workers and the ingress function change a subscription's use of the queue."""

from pollhook.conditions import Absent, AtMost, Equals
from pollhook.state.subscription import State
from pollhook.store.states import States
from pollhook.units import MINUTE

_REPORT_EVERY = 5


class QueuePressures:
    """Reports backlogs, and counts pushed items, in the subscriptions' states."""

    def __init__(self, states: States) -> None:
        self._states = states
        self._reported: dict[str, float] = {}

    def report_backlog(self, identifier: str, now: float) -> None:
        """Tells a subscription's poller to enqueue less. However many workers say so at once, it counts once."""
        self._reported = {each: at for each, at in self._reported.items() if now < at + _REPORT_EVERY}
        if identifier not in self._reported:
            self._reported[identifier] = now
            is_news = Absent("backlog_at") | AtMost("backlog_at", now - _REPORT_EVERY)
            self._states.change(identifier, {"backlog_at": now}, only_if=is_news)

    def report_handed_back(self, identifier: str, sent_at: float) -> None:
        """Tells a subscription's poller that what it had sent by then no longer waits for a worker."""
        self._states.raise_to(identifier, "handed_back", sent_at)

    def report_tried(self, seen: State, now: float) -> None:
        """Tells a subscription's poller that a worker has got through some changes, if it is waiting to hear that."""
        if (window := seen.progress.schedule.window).is_untried(seen.queue_pressure, now):
            is_first = Absent("tried_at") | AtMost("tried_at", window.opened_at)
            self._states.change(seen.id, {"tried_at": max(now, window.opened_at)}, only_if=is_first)

    def claim_pushed(self, seen: State, items: int, now: float) -> bool:
        """Counts a push's items toward this minute's allowance. Gives False if they do not fit."""
        pressure = seen.queue_pressure
        if not pressure.counts_push(items, now):
            return True
        if (room := pressure.push_allowance(now) - items) < 0:
            return False
        if now >= pressure.pushed_since + MINUTE:
            is_first = Absent("pushed_since") | Equals("pushed_since", pressure.pushed_since)
            if self._states.change(seen.id, {"pushed": items, "pushed_since": now}, only_if=is_first):
                return True
        return self._states.change(seen.id, {}, add={"pushed": items}, only_if=AtMost("pushed", room)) is not None
