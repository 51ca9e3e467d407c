"""The one gate before a subscription's API: its request budget, and the waits that the API has named."""

from collections.abc import Callable

from pollhook.aws.budgets import Budgets
from pollhook.aws.stack import Stack
from pollhook.model.exact_json import digest_of
from pollhook.model.setbacks import Wait
from pollhook.model.setup import Setup, connector_owner
from pollhook.model.state import State
from pollhook.model.templates import fill_text
from pollhook.rules.requests import list_origin
from pollhook.rules.status import on_hold


class SharedGate:
    def __init__(self, stack: Stack, setup: Setup, state: Callable[[], State], *, urgent: bool) -> None:
        """`state` is called before each request, and gives the subscription's state as last seen."""
        self._stack, self._setup, self._state, self._urgent = stack, setup, state, urgent
        self._closed_until = 0.0

    def enter(self) -> None:
        until = max(self._closed_until, self._state().wait_until)
        if self._stack.runtime.now() < until:
            raise Wait(until, on_hold(until))
        if limit := self._setup.rate_limit:
            self._budgets.take(self._key, limit, urgent=self._urgent)

    def close(self, until: float) -> None:
        """Not under the lease's fence: a wait holds, whoever heard it."""
        self._closed_until = max(self._closed_until, until)
        if self._setup.rate_limit:
            self._budgets.block(self._key, until)
        self._stack.states.raise_to(self._setup.address.id, "wait_until", until + 0.001)

    @property
    def _budgets(self) -> Budgets:
        setup = self._setup
        by_connector = setup.rate_limit and setup.rate_limit.scope == "connector"
        owner = connector_owner(setup.subscription.connector) if by_connector else f"tenant#{setup.address.tenant}"
        return Budgets(self._stack.data, owner)

    @property
    def _key(self) -> str:
        setup = self._setup
        if setup.rate_limit and setup.rate_limit.key:
            return digest_of(fill_text(setup.rate_limit.key, setup.values))
        return digest_of(list_origin(setup.connector, setup.values))
