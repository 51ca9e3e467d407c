"""Observations that arrive late, twice, or for a subscription that is no more."""

import pytest

from testkit.world import Fault, Response
from tests.support.simulated import DETAIL, PATH, PUSH

VERSIONED = {"version": "version", "ignore": ["version"], "push": PUSH}
STAMPED = {"cursor": {"type": "timestamp", "field": "at"}}


def test_a_poll_that_only_raises_the_version_still_outranks_a_late_push(sim):
    item = {"id": 1, "state": "A", "version": 1}
    sim.subscribe_to(lambda request: [item], VERSIONED)
    sim.world.settle()
    item["version"] = 3
    sim.poll()
    sim.push({"id": 1, "state": "B", "version": 2})
    sim.world.settle()
    assert sim.history("state") == [("created", "A")]


def test_one_reply_with_an_older_stamp_changes_nothing(sim):
    item = {"id": 1, "state": "B", "at": sim.world.now - 5}
    sim.subscribe_to(lambda request: [item], STAMPED)
    sim.world.settle()
    item |= {"state": "A", "at": item["at"] - 5}
    sim.poll()
    assert sim.history("state") == [("created", "B")]


@pytest.fixture
def listed(sim):
    """A list whose one item is recorded, and has just left it."""
    items = [{"id": 1, "state": "A", "version": 1}]
    sim.subscribe_to(lambda request: items, VERSIONED | {"deletes": "absent"})
    sim.world.settle()
    items.clear()
    return items


def test_a_late_push_does_not_revive_a_deleted_record(sim, listed):
    sim.poll()
    sim.push({"id": 1, "state": "B", "version": 2})
    sim.world.settle()
    assert sim.history("state") == [("created", "A"), ("deleted", "A")]


def test_an_absence_does_not_delete_what_came_back_while_it_was_on_its_way(sim, listed):
    looks = iter(("first", "second"))

    def api(_request):
        if next(looks) == "second":
            sim.push({"id": 1, "state": "B", "version": 3})
        return []

    sim.world.serve("api.test", api)
    sim.delay_the_worker(10)
    sim.poll()
    assert sim.history("state") == [("created", "A"), ("updated", "B")]


def test_an_item_that_one_read_lacks_is_not_deleted(sim):
    replies = iter(([{"id": 1}], []))
    sim.subscribe_to(lambda request: next(replies, [{"id": 1}]), {"deletes": "absent"})
    sim.world.settle()
    sim.poll()
    assert sim.history("id") == [("created", 1)]


def test_the_first_walk_announces_what_is_stamped_after_it_began(sim):
    items = [{"id": "old", "at": sim.world.now - 5}, {"id": "new", "at": sim.world.now + 2}]
    sim.subscribe_to(lambda request: items, STAMPED, start="now")
    sim.world.settle()
    assert sim.history("id") == [("created", "new")]


def test_the_first_walk_announces_a_change_to_what_it_has_recorded(sim):
    def api(request):
        if "page" in request.query:
            return {"data": [{"id": 1, "state": "B"}]}
        return {"data": [{"id": 1, "state": "A"}], "next": "/tasks?page=last"}

    sim.subscribe_to(api, {"items": "body.data", "pagination": {"type": "url", "next": "body.next"}}, start="now")
    sim.world.settle()
    assert sim.history("state") == [("updated", "B")]


def test_a_batch_counts_a_redelivered_change_once(sim):
    world, acknowledgements = sim.world, iter([False])
    world.event_source.deletes = lambda record: next(acknowledgements, True)
    world.wire.stall = lambda call: 200
    sends = iter((None, Fault.STALL_BEFORE))  # the end of the batch comes after the redelivery
    world.wire.faults = lambda call: next(sends, None) if call.operation == "send_message_batch" else None
    sim.subscribe_to(lambda request: [{"id": 1}], {}, events=["batch.completed"])
    world.settle()
    assert {event["data"]["total"] for event in sim.events} == {1}


def test_a_subscription_that_is_made_again_shares_no_event_id_with_the_first(sim):
    for _ in range(2):
        sim.subscribe_to(lambda request: [{"id": 1}], {})
        sim.world.settle()
        sim.world.call("DELETE", PATH)
        sim.world.run(1000)
    assert len({event["id"] for event in sim.events}) == 2


def test_a_slow_checkpoint_does_not_undo_the_later_ones(sim):
    def api(request):
        page = int(request.query["page"])
        sim.world.sleep(0.5 if page < 3 else 15)  # so that each page gets a checkpoint of its own
        return [{"id": page}] if page < 3 else []

    def is_first_checkpoint(call):
        return call.operation == "update_item" and not slowed and '"pages":1' in str(call.request)

    slowed = []
    sim.world.wire.latency = lambda call: (slowed.append(call) or 3) if is_first_checkpoint(call) else 0.01
    request = {"url": "https://api.test/tasks", "params": {"page": "{{ page }}"}}
    sim.subscribe_to(api, {"request": request, "pagination": {"type": "number"}})
    sim.world.run(10)
    assert (len(slowed), sim.world.call("GET", PATH)["status"]["fetched"]) == (1, 2)


def test_rows_that_move_up_during_the_first_walk_are_not_announced_later(sim):
    items = [{"id": key} for key in range(9)]

    def api(request):
        offset = int(request.query["offset"])
        page = items[offset : offset + 3]
        items[:] = [item for item in items if item["id"] > 1]
        return page

    request = {"url": "https://api.test/tasks", "params": {"offset": "{{ page }}"}}
    sim.subscribe_to(api, {"request": request, "pagination": {"type": "offset"}}, start="now")
    sim.world.settle()
    items.append({"id": 9})
    sim.poll()
    assert sim.history("id") == [("created", 9)]


def test_a_late_push_whose_detail_is_404_does_not_hold_up_a_tombstone_that_was_fetched_before_it(sim):
    rows = [{"id": 1, "version": 1}]

    def api(request):
        if request.path != "/tasks":
            return Response(404) if "deleted" in rows[0] else rows[0]
        sim.world.sleep(5)  # The push arrives meanwhile.
        return rows

    sim.subscribe_to(api, {"version": "version", "tombstone": "deleted", "detail": DETAIL, "push": PUSH})
    sim.world.settle()
    rows[0] = {"id": 1, "version": 3, "deleted": True}
    sim.send_command("poll")
    sim.world.run(2)
    sim.push({"id": 1, "version": 2})
    assert sim.world.run(120, until=lambda: sim.changes() == ["created 1", "deleted 1"])
