"""Request budgets, shared by every run, subscription and function that draws on them."""

from collections.abc import Callable

from pollhook.aws.clients import Incomplete
from pollhook.aws.data import Partition
from pollhook.model.request import RateLimit
from pollhook.model.sections import DAY
from pollhook.model.setbacks import Wait
from pollhook.model.stored import decode, encode
from pollhook.rules import budget
from pollhook.rules.budget import Spending

_TRIES = 30


class Budgets(Partition):
    KIND = "budgets"
    LIFETIME = 40 * DAY

    def take(self, key: str, limit: RateLimit, *, urgent: bool) -> None:
        """Raises Wait if no request may be sent now."""

        def spent(spending: Spending) -> Spending:
            now = self._runtime.now()
            if now < spending.blocked_until:
                raise Wait(spending.blocked_until, "the API asked everything on this request budget to wait")
            if now < (free_at := budget.free_at(spending, limit, urgent=urgent)):
                raise Wait(free_at, f"the budget of {limit.requests} requests per {limit.per} is used up")
            return budget.spend(spending, limit, now)

        self._change(key, spent)

    def block(self, key: str, until: float) -> None:
        self._change(key, lambda spending: spending.but(blocked_until=max(spending.blocked_until, until)))

    def _change(self, key: str, change: Callable[[Spending], Spending]) -> None:
        for tries in range(1, _TRIES + 1):
            row = self._table.get(self._key(key))
            changed = change(decode(row["spending"], Spending) if row else Spending())
            turn = row["turn"] if row else 0
            unchanged = "#turn = :turn" if row else "attribute_not_exists(#pk)"
            if self._table.put(self._row(key, spending=encode(changed).decode(), turn=turn + 1), unchanged, turn=turn):
                return
            self._runtime.sleep(self._runtime.random() * 0.01 * tries)
        raise Incomplete("a request budget is too contended to update")
