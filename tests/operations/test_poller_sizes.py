"""Which runs go to the large poller, whose waiting costs fourteen times as much."""

import gzip

import pytest

from pollhook import limits
from pollhook.units import HOUR
from testkit.world import Fault, Response
from tests.operations.test_fairness import Neighbours
from tests.support.simulated import MINUTE, PATH, WITH_STATE_CHANGES
from tests.support.task_list import API

PAGED = {
    "request": {"url": API, "params": {"after": "{{ page }}"}},
    "items": "body.data",
    "pagination": {"type": "token", "next": "body.next"},
}
LARGE_REPLY = b'[{"id": 1}]' + b" " * limits.SMALL_REPLY_BYTES


def requests_to_the_api(sim):
    return [call for call in sim.world.calls if call.operation == "api.test"]


def direct_calls(sim):
    names = (call.request["FunctionName"] for call in sim.world.calls if call.operation == "invoke")
    return [name for name in names if name.startswith("poller")]


def test_a_first_read_is_large_and_a_commanded_poll_is_not(sim):
    sim.subscribe()
    sim.poll()

    assert direct_calls(sim) == ["poller-large", "poller"]


@pytest.mark.parametrize(("receiver_seconds", "follow_up"), [(0, "poller-large"), (9, "poller")])
def test_a_long_read_stays_large_only_while_the_workers_keep_it_busy(new_sim, receiver_seconds, follow_up):
    (sim := new_sim(budget_seconds=5)).subscribe()
    Neighbours(sim, [("large", "read")], seconds=receiver_seconds)

    sim.world.run(7)  # The read's first run has used up its budget by then.

    assert direct_calls(sim)[2:] == [follow_up]


def test_a_short_interval_stays_up_in_the_small_poller(sim):
    sim.subscribe_to(lambda request: [], {}, schedule={"every": "5s"})
    sim.world.run(5 * MINUTE)

    assert direct_calls(sim) == ["poller-large", "poller", "poller"]


@pytest.mark.parametrize("every", ["5m", "10s"])
def test_a_burst_is_handed_over_after_its_first_pages(new_sim, every):
    sim, items = new_sim(), []

    def api(request):
        after = int(request.query.get("after", 0))
        return {"data": items[after : after + 100], "next": str(after + 100) if after + 100 < len(items) else None}

    sim.subscribe_to(api, PAGED, destination={"type": "none"}, schedule={"every": every})
    sim.world.run(150)
    before = len(direct_calls(sim))
    items += [{"id": key} for key in range(600)]

    assert sim.world.run(10 * MINUTE, until=lambda: "poller-large" in direct_calls(sim)[before:])
    assert 100 <= sim.status["last_run"]["enqueued"] < 600
    sim.world.run(30)
    assert len(sim.listed(f"{PATH}/records")) == 600


@pytest.mark.parametrize(
    "large",
    [
        LARGE_REPLY,
        gzip.compress(LARGE_REPLY),
        b'[{"id": 1, "values": [%b0]}]' % (b"0," * limits.SMALL_REPLY_SEPARATORS),
    ],
    ids=["plain", "gzipped", "many values"],
)
def test_a_large_reply_is_left_to_the_large_poller_and_so_are_the_polls_of_the_next_hour(sim, large):
    replies = [b"[]"]
    sim.subscribe_to(lambda request: Response(200, replies[-1]), {})
    sim.world.settle()
    replies.append(large)
    assert sim.poll()["outcome"] == "caught_up"
    assert (sim.changes(), len(requests_to_the_api(sim))) == (["created 1"], 1 + 2)
    sim.poll()
    assert direct_calls(sim)[1:] == ["poller", "poller-large"] * 2
    assert len(requests_to_the_api(sim)) == 1 + 2 + 1

    replies.append(b"[]")
    sim.world.run(HOUR)
    sim.poll()
    sim.poll()
    assert direct_calls(sim)[5:] == ["poller", "poller-large", "poller"]


def test_a_large_reply_is_read_although_the_budget_has_one_request_in_many_hours(sim):
    replies = [b"[]"]
    sim.subscribe_to(lambda request: Response(200, replies[-1]), {"rate_limit": {"requests": 1, "per": "3h"}})
    sim.world.settle()
    replies.append(LARGE_REPLY)
    sim.send_command("poll")
    sim.world.run(10 * HOUR)

    assert (sim.changes(), len(requests_to_the_api(sim))) == (["created 1"], 1 + 2)


def test_a_list_that_is_always_large_wastes_no_request(sim):
    sim.subscribe_to(lambda request: Response(200, LARGE_REPLY), {}, schedule={"every": "2h"})
    sim.world.run(10 * HOUR)

    assert len(requests_to_the_api(sim)) == sim.status["runs"] > 4


def test_a_recovery_is_announced_although_the_run_then_meets_a_large_reply(sim):
    pages = {None: {"data": [], "next": None}}
    sim.subscribe_to(lambda request: pages[request.query.get("after")], PAGED, events=WITH_STATE_CHANGES)
    sim.world.settle()
    pages[None] = Response(403)
    sim.poll()
    pages[None] = {"data": [{"id": 1}], "next": "1"}
    pages["1"] = {"data": [], "next": None, "padding": " " * limits.SMALL_REPLY_BYTES}
    sim.poll()

    assert sim.state_changes() == ["failing", "active"]


@pytest.mark.parametrize("connector", [{}, {"rate_limit": {"requests": 4, "per": "1m"}}], ids=["free", "budgeted"])
def test_after_a_run_has_died_the_large_poller_does_the_work_for_an_hour(new_sim, connector):
    (sim := new_sim()).subscribe_to(lambda request: [], connector, schedule={"every": "15s"})
    sim.world.run(5 * MINUTE)
    sim.inject_fault(Fault.CRASH_AFTER, "poller", "api.test")
    sim.world.run(30 * MINUTE)
    assert direct_calls(sim)[-1] == "poller-large"

    sim.world.run(40 * MINUTE)
    before = len(direct_calls(sim))
    sim.world.run(10 * MINUTE)
    assert "poller-large" not in direct_calls(sim)[before:]
