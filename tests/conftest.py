"""Fixtures for tests that need the stack, or a server for it to talk to."""

import os
from contextlib import ExitStack

import pytest

from tests.simulation.world import World
from tests.support.servers import JsonServer, Receiver, TaskApi
from tests.support.stack import running_stack

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def stack():
    """One local stack for all the tests of a process. Use a tenant of your own, as `subscribe` does."""
    with running_stack(parameters={"BudgetSeconds": 8}) as shared:
        yield shared


@pytest.fixture
def world():
    """A simulated stack, whose functions must not raise."""
    made = World(watchdog=False)
    yield made
    made.close()
    assert not made.errors


@pytest.fixture
def servers():
    """Stops the test's servers at its end."""
    with ExitStack() as running:
        yield running


@pytest.fixture
def subscribe(stack, servers):
    """`Stack.subscribe` on the shared stack. The subscriptions are deleted before the test's servers stop."""
    made = []

    def make(connector, **settings):
        made.append(stack.subscribe(connector, **settings))
        return made[-1]

    yield make
    for subscription in made:
        stack.request("DELETE", subscription.path)


@pytest.fixture
def json_server(servers):
    return lambda answer: servers.enter_context(JsonServer(answer))


@pytest.fixture
def task_api(servers):
    return lambda count=0, page_size=10: servers.enter_context(TaskApi(count, page_size))


@pytest.fixture
def receiver(servers):
    return servers.enter_context(Receiver())
