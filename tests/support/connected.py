"""Drives a subscription that signs in with a named connection. Tests get it as the fixture `crm`."""

from contextlib import closing, contextmanager

import pytest

from tests.support.oauth_provider import CONNECTION, SIGN_IN, Provider
from tests.support.simulated import WITH_STATE_CHANGES, SimulatedSubscription
from tests.support.task_list import CONNECTOR


class ConnectedSubscription(SimulatedSubscription):
    """The task list is behind the provider's tokens."""

    def __init__(self, **world_settings):
        super().__init__(**world_settings)
        self.provider = Provider(self.world)
        self.answer = self.provider.guard(self.keyset_page)

    def define(self, **changes):
        """PUTs the connector. None removes a key."""
        connector = {key: value for key, value in (CONNECTOR | SIGN_IN | changes).items() if value is not None}
        self.world.call("PUT", "/v1/connectors/tasks", connector)

    def put_connection(self, query="", **settings):
        return self.world.request("PUT", CONNECTION + query, {"connector": "tasks"} | settings)

    def start(self, connector=None, *, user="ada", **settings):
        """Makes the connection, has the user consent if there is one, subscribes, and runs until all is quiet."""
        self.define(**connector or {})
        assert self.put_connection().status == 201
        if user:
            assert self.provider.connect(user) is None
        self.subscribe_to_connection(**settings)

    def subscribe_to_connection(self, **settings):
        self.put_subscription({"connection": "crm", "events": WITH_STATE_CHANGES} | settings)
        self.world.settle()

    def add_sibling(self, name="sibling", **settings):
        self.add("acme", name, connection="crm", **settings)
        self.world.settle()

    def status_of(self, name):
        return self.world.call("GET", f"/v1/tenants/acme/subscriptions/{name}")["status"]

    @property
    def connection(self):
        return self.world.call("GET", CONNECTION)["status"]

    def item_changes(self):
        return [change for change in self.changes() if not change.startswith("subscription.")]

    def reasons(self):
        return [event["data"]["reason"] for event in self.events if event["type"] == "subscription.state_changed"]


@contextmanager
def new_crm(**world_settings):
    made = ConnectedSubscription(jitter=0, **world_settings)
    with closing(made.world):
        yield made


@pytest.fixture
def crm():
    """Like `sim`, but for an API whose users consent to a named connection. It has a watchdog."""
    with new_crm(budget_seconds=8) as made:
        yield made
    assert not made.world.errors
