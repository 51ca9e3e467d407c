"""A request budget that holds in any window, which a token bucket would not."""

from pollhook.model.request import RateLimit
from pollhook.model.stored import Stored

_GROUPS = 50


class Spending(Stored, frozen=True, kw_only=True):
    sent: tuple[tuple[float, int], ...] = ()
    """Recent requests, oldest first. Close ones are counted together, at the time of the last, for a small row."""
    memory: float = 0
    """The longest window of any subscription on the budget."""
    blocked_until: float = 0


def free_at(spending: Spending, limit: RateLimit, *, urgent: bool) -> float:
    """When the next request may go. Sweeps and details leave a fifth of the budget to polls."""
    reserved = 0 if urgent or limit.requests == 1 else max(limit.requests // 5, 1)
    room = limit.requests - reserved
    for at, count in reversed(spending.sent):
        if (room := room - count) <= 0:
            return max(at + _window(limit), spending.blocked_until)
    return spending.blocked_until


def spend(spending: Spending, limit: RateLimit, now: float) -> Spending:
    memory = max(spending.memory if spending.sent else 0, _window(limit))
    sent = [(at, count) for at, count in spending.sent if at + memory > now]
    width = memory / _GROUPS
    at, count = sent.pop() if sent and sent[-1][0] // width >= now // width else (now, 0)
    return spending.but(sent=(*sent, (max(at, round(now, 3)), count + 1)), memory=memory)


def _window(limit: RateLimit) -> float:
    """A little longer than declared: the API counts a request when it arrives, not when we decide on it."""
    return limit.per + min(limit.per / 10, 1)
