"""The local stack runs only so many pollers at once, since each is a process."""

import threading

import pytest

from testkit.waiting import eventually
from tests.support.shared_emulator import MOST_POLLERS


@pytest.fixture(scope="module")
def stack(emulated):
    return emulated


def test_pollers_beyond_the_cap_wait_for_a_free_one(stack, subscribe, json_server):
    released = threading.Event()
    api = json_server(lambda request: released.wait(120) and [])
    connector = {"request": {"url": api.url, "timeout": "120s"}, "items": "body", "primary_key": "id"}

    subscriptions = [subscribe(connector) for _ in range(MOST_POLLERS + 2)]
    eventually(lambda: len(api.requests) >= MOST_POLLERS, "as many polls at once as are allowed")
    released.set()

    for subscription in subscriptions:
        subscription.wait_for_run("caught_up")
    assert len(stack.process_ids("poller")) == MOST_POLLERS
