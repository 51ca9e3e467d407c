"""The order of the tests, and fixtures for those that need the stack, or a server for it to talk to."""

import gc
import os
import shutil
from contextlib import ExitStack

import pytest

from testkit.served import served_stack
from testkit.servers import JsonServer, Receiver, TaskApi
from testkit.world import World
from tests.support.connected import crm  # noqa: F401
from tests.support.scheduling import GroupedFileScheduling, place_of
from tests.support.shared_emulator import emulated, freeze_dir, issuer  # noqa: F401
from tests.support.simulated import SimulatedSubscription

_BROWSER_TIMEOUT_MS = 120_000
_BROWSER_OPTIONS = ["--disable-background-networking", "--disable-gpu", "--renderer-process-limit=1"]

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
gc.set_threshold(50_000)  # A simulated world keeps every call, so frequent collections find little to free.


def pytest_collection_modifyitems(items):
    items.sort(key=place_of)


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage would go through every imported module


def pytest_xdist_make_scheduler(config, log):
    return GroupedFileScheduling(config, log)


@pytest.fixture(scope="module")
def stack():
    """One `pollhook serve` for the tests of a module, so that none waits for messages that another module has left.

    Use a tenant of your own, as `subscribe` does.
    """
    with served_stack("--budget", 8) as shared:
        yield shared
        assert shared.faults() == []


@pytest.fixture(scope="module")
def window():
    """One Chromium window for the tests of a module. Open a tab with `new_page`, which is far quicker than a window."""
    from playwright.sync_api import expect, sync_playwright  # It is slow to import.

    if not (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")):  # The first is quicker.
        pytest.skip("needs chromium-headless-shell or chromium on PATH")
    expect.set_options(timeout=_BROWSER_TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_BROWSER_OPTIONS)
        context = browser.new_context()
        context.set_default_timeout(_BROWSER_TIMEOUT_MS)
        context.new_page()  # The window would close with its last tab.
        yield context


@pytest.fixture
def world():
    """A simulated stack, whose functions must not raise."""
    made = World(watchdog=False)
    yield made
    made.close()
    assert not made.errors


@pytest.fixture
def new_sim():
    """Makes simulated subscriptions, each in a world with the given settings."""
    made = []

    def make(**world_settings):
        made.append(SimulatedSubscription(**world_settings))
        return made[-1]

    yield make
    for each in made:
        each.world.close()


@pytest.fixture
def sim(new_sim):
    """A simulated subscription with punctual schedules, short runs and no watchdog. Its functions must not raise."""
    made = new_sim(jitter=0, watchdog=False, budget_seconds=8)
    yield made
    assert not made.world.errors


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
