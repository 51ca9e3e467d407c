"""No tenant holds up another's events, in the queue that all share on AWS."""

import pytest

from pollhook.store.queue_pressure import QueuePressures
from testkit.world import Fault, Response
from tests.support.simulated import MINUTE, PUSH
from tests.support.task_list import API, CONNECTOR

SLOW = {"type": "webhook", "url": "https://slow.test/", "secret": "whsec_" + "A" * 32}
LARGE = {
    "request": {"url": "https://large.test/", "params": {"after": "{{ page }}"}},
    "items": "body.data",
    "primary_key": "id",
    "pagination": {"type": "token", "next": "body.next"},
}


class Neighbours:
    """First reads of long lists, into a receiver that takes that many seconds for each event."""

    def __init__(self, sim, addresses, *, items=10_000, seconds=9):
        self.events, self.pages = [], []
        world = sim.world

        def page(request):
            self.pages.append(after := int(request.query.get("after", 0)))
            return {
                "data": [{"id": after + n} for n in range(100)],
                "next": str(after + 100) if after + 100 < items else None,
            }

        world.serve("large.test", page)
        world.serve("slow.test", lambda request: world.sleep(seconds) or self.events.append(request.json) or {})
        world.call("PUT", "/v1/connectors/large", LARGE)
        for tenant, name in addresses:
            sim.add(tenant, name, connector="large", start="beginning", destination=SLOW)


def wait_for_a_change(sim, key):
    began = sim.world.now
    sim.save(key)
    sim.send_command("poll")
    assert sim.world.run(10 * MINUTE, until=lambda: f"created {key}" in sim.changes())
    return sim.world.now - began


@pytest.mark.parametrize("after", [10, 30])
def test_a_small_tenant_waits_only_for_the_next_free_worker(new_sim, after):
    (sim := new_sim()).subscribe()
    neighbours = Neighbours(sim, [("large", f"read{n}") for n in range(8)])
    sim.world.run(after)
    assert max(wait_for_a_change(sim, key) for key in range(1, 12)) < 10
    sim.world.run(2 * MINUTE)  # A read into a slow receiver takes a minute to reach its pace.
    assert len(neighbours.events) > 3 * (sim.world.now - sim.world.invocations[0].began)  # 5.6 a second can be done


def test_a_read_into_a_destination_that_hangs_leaves_workers_for_the_others(sim):
    sim.subscribe()
    Neighbours(sim, [("large", "read")], items=200, seconds=60)
    sim.world.run(2)
    assert wait_for_a_change(sim, 1) < 1


def test_a_read_goes_on_if_no_worker_reports_on_its_first_changes(sim, monkeypatch):
    monkeypatch.setattr(QueuePressures, "report_tried", lambda *arguments: None)
    neighbours = Neighbours(sim, [("large", "read")], items=200, seconds=0)
    assert sim.world.run(90, until=lambda: len(neighbours.events) == 200)


def test_a_slow_delivery_does_not_hold_up_the_next_change_of_another_item_in_its_batch(sim):
    sim.fill(2)
    sim.accept = lambda event: sim.world.sleep(9 if event["data"]["key"] == "2" else 0)
    sim.subscribe_to(sim.keyset_page, CONNECTOR)
    assert sim.world.run(5, until=lambda: "created 1" in sim.changes())
    sim.save(1)
    sim.send_command("poll")
    assert sim.world.run(3, until=lambda: "updated 1" in sim.changes())


def test_a_long_batch_repeats_only_the_delete_that_failed(sim):
    sim.subscribe_to(sim.keyset_page, CONNECTOR)
    sim.world.settle()
    sim.fill(3)
    sim.accept = lambda event: sim.world.sleep(9 if event["data"]["key"] == "3" else 0)
    sim.inject_fault(Fault.REFUSED, "worker", "delete_message")
    sim.poll()
    deletes = [call for call in sim.world.calls if call.operation == "delete_message"]
    assert [call.fault for call in deletes] == [Fault.REFUSED, None, None]
    assert deletes[0].request == deletes[2].request != deletes[1].request


def test_each_of_a_tenants_long_reads_gets_a_seat_in_time(new_sim):
    (sim := new_sim()).subscribe()
    neighbours = Neighbours(sim, [("large", f"read{n}") for n in range(6)])
    assert sim.world.run(6 * MINUTE, until=lambda: len({event["subscription"] for event in neighbours.events}) == 6)


def test_a_read_that_is_held_back_asks_for_no_page_twice_and_loses_nothing(sim):
    neighbours = Neighbours(sim, [("large", "read")], items=300)
    assert sim.world.run(20 * MINUTE, until=lambda: len(neighbours.events) == 300)
    assert (neighbours.pages, len({event["id"] for event in neighbours.events})) == ([0, 100, 200], 300)


def test_a_quick_receiver_gets_whole_pages_after_the_first_few_sends(sim):
    neighbours = Neighbours(sim, [("large", "read")], items=2000, seconds=0)
    sim.world.settle()
    sends = [call for call in sim.world.calls if (call.function, call.operation) == ("poller", "send_message_batch")]
    assert len(neighbours.events) == 2000 and len(sends) < 220


def test_waiting_for_the_workers_takes_few_reads(sim):
    neighbours = Neighbours(sim, [("large", "read")], items=2000, seconds=0.2)
    sim.world.settle()
    reads = [call.request["RequestItems"] for call in sim.world.calls if call.operation == "batch_get_item"]
    assert sum(len(read["data_table"]["Keys"]) for read in reads if "data_table" in read) < 3.5 * len(neighbours.events)


def test_changes_that_wait_for_a_retry_do_not_keep_the_window_shut(sim):
    sim.fill(60)

    def answer(request):
        if key := int(request.query.get("key", 0)):
            return sim.tasks[key] if key > 10 else Response(500)
        return sim.keyset_page(request)

    sim.subscribe_to(
        answer, CONNECTOR | {"detail": {"url": API, "params": {"key": "{{ key }}"}}}, retry={"delay": "1h"}
    )
    assert sim.world.run(10, until=lambda: len(sim.events) == 50)


def test_a_flood_of_pushes_becomes_a_poll_at_the_pace_of_the_deliveries(sim):
    items = []
    sim.accept = lambda event: sim.world.sleep(9)
    sim.subscribe_to(lambda request: items, {"version": "version", "push": PUSH})
    sim.world.settle()
    for start in range(0, 1500, 500):
        items += (pushed := [{"id": key, "version": 1} for key in range(start, start + 500)])
        sim.push(*pushed)
    assert len(sim.world.queue) < 1100
    assert sim.world.run(30 * MINUTE, until=lambda: len(sim.events) == 1500)


def test_a_replay_of_many_dead_letters_enters_the_queue_at_the_pace_of_their_deliveries(sim):
    sim.fill(300)
    sim.refuse(422)
    sim.subscribe(retry={"attempts": 1})
    queued = []
    sim.accept = lambda event: queued.append(len(sim.world.queue)) or sim.world.sleep(9)
    sim.run_command("dead-letters/replay")
    assert (len(sim.events), sim.dead_letters) == (300, [])
    assert max(queued) <= 100  # of which the five workers hold 50
