"""Measures a small tenant's wait for an event: alone, and beside a large first read and a destination that hangs."""

import statistics
import threading
import time
from functools import partial
from typing import NamedTuple

from checks.soak.hosts import Host
from pollhook.encoding.exact_json import Json
from testkit.generated_list import generated_list
from testkit.servers import JsonServer, Receiver, TaskApi
from testkit.stack import Subscription

_PAGE = 500
_ITEM_BYTES = 250
_HANGING_ITEMS = 200
_TIMEOUT_SECONDS = 180
_LONGEST_WAIT = 3


class Wait(NamedTuple):
    """How long one event took, and how many of the large tenant's events were delivered meanwhile."""

    seconds: float
    ahead: int
    began_after: float
    """How far into the measurement the wait began. At its start, the neighbours' functions are starting too."""


def measure(host: Host, large_items: int, seconds: float) -> list[str]:
    """Prints the delays, and returns the violations."""
    over = threading.Event()
    with (
        TaskApi(1) as api,
        Receiver() as receiver,
        generated_list(large_items, item_bytes=_ITEM_BYTES, page_size=_PAGE) as large_api,
        generated_list(_HANGING_ITEMS, item_bytes=_ITEM_BYTES, page_size=_PAGE) as stuck_api,
        JsonServer(lambda request: {}) as sink,
        JsonServer(lambda request: over.wait(_TIMEOUT_SECONDS)) as hanging,
        host.running(receiver),
    ):
        stack = host.stack
        small = stack.subscribe(api.connector(), tenant="small", destination=receiver.destination)
        receiver.wait_for(1)
        waits = partial(_waits, small, api, receiver, sink)
        alone = waits(seconds / 3)
        _show("alone", alone)

        stack.subscribe(_connector(large_api.url), tenant="large", destination=receiver.destination | {"url": sink.url})
        stuck = stack.subscribe(
            _connector(stuck_api.url), tenant="stuck", destination=receiver.destination | {"url": hanging.url}
        )
        beside = waits(seconds)
        _show("beside its neighbours", beside)
        print(f"at most {max(wait.ahead for wait in beside):,} events of the first read went ahead of one of them")
        print(f"the first read had delivered {len(sink.requests):,} of {large_items:,} items by then")
        print(f"the hanging destination got {len(hanging.requests)} requests, and is {stuck.status()['state']}")
        over.set()
    return [
        f"P7: the small tenant waited {wait.seconds:.1f} s, behind {wait.ahead:,} events of the first read, "
        f"from second {wait.began_after:.0f} of the measurement"
        for wait in alone + beside
        if wait.seconds > _LONGEST_WAIT
    ]


def _waits(small: Subscription, api: TaskApi, receiver: Receiver, sink: JsonServer, seconds: float) -> list[Wait]:
    """Changes a task and requests a poll again and again, and measures how long each event takes to arrive."""
    waits, start = [], time.monotonic()
    while (began := time.monotonic()) < start + seconds:
        received, delivered = len(receiver.events), len(sink.requests)
        api.save(1)
        small.post("/poll")
        while len(receiver.events) == received and time.monotonic() - began < _TIMEOUT_SECONDS:
            time.sleep(0.01)
        waits.append(Wait(time.monotonic() - began, len(sink.requests) - delivered, began - start))
        time.sleep(1)
    return waits


def _show(setting: str, waits: list[Wait]) -> None:
    median, longest = statistics.median(wait.seconds for wait in waits), max(waits).seconds
    print(f"a small tenant's delay {setting}: median {median:.2f} s, longest {longest:.2f} s, of {len(waits)} events")


def _connector(url: str) -> Json:
    return {
        "request": {"url": f"{url}/tasks"},
        "items": "body.data",
        "primary_key": "id",
        "pagination": {"type": "url", "next": "body.next"},
    }
