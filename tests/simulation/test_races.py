"""Particular races, staged step by step: those that are too rare for the quick slice of random schedules."""

import itertools

import pytest

from testkit.world import Fault, Response
from tests.support.simulated import DETAIL, PATH, PUSH

PAGES = {
    "request": {"url": "https://api.test/tasks", "params": {"page": "{{ page }}"}},
    "pagination": {"type": "number"},
}


def test_a_change_between_a_silent_listing_and_its_detail_is_announced(sim):
    item = {"id": 1, "status": "open"}

    def api(request):
        if request.path == "/tasks":
            return [item]
        item["status"] = "done"
        return item | {"notes": "long"}

    sim.subscribe_to(api, {"detail": DETAIL}, start="now")
    sim.world.settle()
    sim.poll()
    assert sim.history("status") == [("updated", "done")]
    assert sim.events[0]["data"]["previous"] == {"status": "open"}


def test_a_delete_between_a_silent_listing_and_its_detail_is_announced(sim):
    items = [{"id": 1}]

    def api(request):
        if request.path == "/tasks":
            return items
        items.clear()
        return Response(404)

    sim.subscribe_to(api, {"detail": DETAIL, "deletes": "absent"}, start="now")
    sim.world.settle()
    sim.poll()
    assert sim.history("id") == [("deleted", 1)]


def test_a_late_push_of_a_delete_does_not_hide_the_re_creation_that_a_poll_is_fetching(sim):
    versions = iter((1, 3))

    def api(_request):
        if (version := next(versions)) == 3:
            sim.push({"id": 1, "version": 2, "deleted": True})
        return [{"id": 1, "version": version}]

    sim.subscribe_to(api, {"version": "version", "tombstone": "deleted", "push": PUSH})
    sim.world.settle()
    sim.poll()
    assert sim.history("version") == [("created", 1), ("deleted", 1), ("created", 3)]


def test_a_walk_obeys_a_wait_that_the_worker_was_told(sim):
    world, told_at, asked_at = sim.world, [], []

    def api(request):
        asked_at.append(world.now)
        if request.path != "/tasks":
            world.sleep(1)
            told_at.append(world.now)
            return Response(429, {}, {"Retry-After": "600"})
        world.sleep(10)
        return [{"id": request.query["page"]}]

    sim.subscribe_to(api, PAGES | {"detail": DETAIL})
    world.run(300)
    assert max(asked_at) < told_at[0]


def test_a_sweep_gets_on_although_each_poll_uses_up_the_budget_s_window(sim):
    items = [{"id": 1}, {"id": 2}]
    connector = PAGES | {"sweeps": [{"every": "5m"}], "rate_limit": {"requests": 3, "per": "20s"}}
    sim.subscribe_to(lambda request: items * (request.query["page"] == "1"), connector, schedule={"every": "1m"})
    sim.world.settle()
    items.pop()
    sim.world.run(3600)
    assert sim.history("id")[2:] == [("deleted", 2)]


@pytest.mark.parametrize(("budget", "failures"), [(3, 1), (2, 0)], ids=["after a failure", "polls never catch up"])
def test_a_sweep_gets_on_although_the_polls_leave_it_no_request(sim, budget, failures):
    items, refusals = [{"id": 1}, {"id": 2}, {"id": 3}], []

    def api(request):
        page = int(request.query["page"])
        if "all" in request.query:
            return refusals.pop() if refusals else items * (page == 1)
        return {1: items[:1], 2: items[1:]}.get(page, [])

    sweeps = [{"every": "5m", "request": {"params": {"all": "yes"}}}]
    connector = PAGES | {"sweeps": sweeps, "rate_limit": {"requests": budget, "per": "20s"}}
    sim.subscribe_to(api, connector, schedule={"every": "1m"})
    sim.world.settle()
    items.pop()
    refusals += [Response(403)] * failures
    sim.world.run(3600)
    assert (refusals, sim.history("id")[3:]) == ([], [("deleted", 3)])


def feed(*pages):
    """A change feed whose cursor counts its pages."""

    def api(request):
        read = int(request.query.get("since", 0))
        return {"data": pages[read] if read < len(pages) else [], "next": str(min(read + 1, len(pages)))}

    return api


FEED = {
    "request": {"url": "https://api.test/tasks", "params": {"since": "{{ cursor }}"}},
    "items": "body.data",
    "version": "version",
    "cursor": {"type": "token", "next": "body.next"},
}


def test_an_old_tombstone_does_not_delete_what_a_detail_has_shown_to_be_back(sim):
    history = feed([{"id": 1, "version": 1}], [{"id": 1, "version": 2, "deleted": True}], [{"id": 1, "version": 3}])
    connector = FEED | {"tombstone": "deleted", "detail": DETAIL, "pagination": {"type": "cursor"}}
    sim.subscribe_to(
        lambda request: history(request) if request.path == "/tasks" else {"id": 1, "version": 3}, connector
    )
    sim.world.settle()
    assert sim.history("version") == [("created", 3)]


def test_a_feed_s_old_entry_neither_replaces_a_pushed_state_nor_blocks_a_capped_poll(sim):
    history = feed([], [{"id": 1, "version": 1}, {"id": 2, "version": 1}, {"id": 3, "version": 1}])
    sim.subscribe_to(history, FEED | {"push": PUSH}, max_items_per_poll=1)
    sim.world.settle()
    sim.push({"id": 1, "version": 2})
    for _ in range(3):
        sim.poll()
    assert sim.history("id") == [("created", 1), ("created", 2), ("created", 3)]


def test_an_item_that_only_an_unfinished_page_showed_is_found_missing_later(sim):
    pages = {"1": [{"id": 1}], "2": [{"id": 2}, {"id": 3}]}
    connector = PAGES | {"deletes": "absent"}
    sim.subscribe_to(lambda request: pages.get(request.query["page"], []), connector, max_items_per_poll=2)
    sim.world.settle()
    pages["2"] = []
    for _ in range(3):
        sim.poll()
    assert sim.history("id")[2] == ("created", 3)
    assert sorted(sim.history("id")[3:]) == [("deleted", 2), ("deleted", 3)]


def test_a_push_whose_detail_became_a_dead_letter_can_be_replayed(sim):
    details = iter((Response(500), {"id": 1, "version": 1}))
    connector = {"version": "version", "push": PUSH, "detail": DETAIL}
    sim.subscribe_to(
        lambda request: [] if request.path == "/tasks" else next(details), connector, retry={"attempts": 1}
    )
    sim.push({"id": 1, "version": 1})
    sim.world.settle()
    sim.run_command("dead-letters/replay")
    assert sim.history("version") == [("created", 1)]


def test_a_parked_notice_and_the_one_line_of_items_do_not_deliver_each_other_s_letters(sim):
    world = sim.world

    def slow_receiver(request):
        sim.events.append(request.json)
        world.sleep(1)

    world.serve("hooks.test", lambda request: Response(410))
    sim.subscribe_to(lambda request: [{"id": 1}, {"id": 2}], {}, ordering="subscription", events=["*"])
    world.run(5)
    world.serve("hooks.test", slow_receiver)
    world.call("POST", f"{PATH}/resume")
    world.settle()
    identifiers = [event["id"] for event in sim.events]
    assert len(set(identifiers)) == len(identifiers) >= 4


@pytest.mark.parametrize("replayed", [False, True])
def test_a_silent_item_whose_detail_failed_stays_silent_until_it_is_deleted(sim, replayed):
    items, details = [{"id": 1}], iter([Response(500), *[{"id": 1, "notes": "long"}] * replayed])

    def api(request):
        return items if request.path == "/tasks" else next(details, Response(404))

    sim.subscribe_to(api, {"detail": DETAIL, "deletes": "absent"}, start="now", retry={"attempts": 1})
    sim.world.settle()
    if replayed:
        sim.run_command("dead-letters/replay")
    items.clear()
    sim.poll()
    assert sim.history("notes") == [("deleted", "long" if replayed else None)]


def test_a_batch_report_that_was_parked_by_a_dying_worker_is_delivered_once(sim):
    world, receiver = sim.world, sim.world.network.servers["hooks.test"]

    def crash_on_parking_the_report(call):
        parks = call.operation == "put_item" and "batch" in call.request["Item"].get("label", {}).get("S", "")
        return Fault.CRASH_AFTER if parks else None

    world.serve("hooks.test", lambda request: Response(410))
    world.wire.faults = crash_on_parking_the_report
    sim.subscribe_to(lambda request: [{"id": 1}], {}, ordering="subscription", events=["item.*", "batch.*"])
    world.run(5)
    world.serve("hooks.test", receiver)
    sim.run_command("resume")
    assert [event["type"] for event in sim.events] == ["item.created", "batch.completed"]


def test_a_delete_and_an_insert_around_the_second_page_hide_no_row(sim):
    keys, changes = [4, 3, 2, 1], iter([None, lambda: keys.remove(4), lambda: keys.insert(0, 5)])

    def api(request):
        if change := next(changes, None):
            change()
        start = 2 * (int(request.query["page"]) - 1)
        return {"data": [{"id": key} for key in keys[start : start + 2]], "more": start + 2 < len(keys)}

    pages = PAGES | {"items": "body.data", "pagination": {"type": "number", "more": "body.more"}}
    sim.subscribe_to(api, pages | {"cursor": {"type": "number", "field": "id", "order": "descending"}})
    sim.world.settle()
    assert {key for _, key in sim.history("id")} >= {1, 2, 3}


def test_a_poll_that_finds_changes_left_aside_by_a_crash_reads_the_api_too(sim):
    keys = [2, 1]

    def api(request):
        return [{"id": key, "at": key} for key in keys[int(request.query["page"]) - 1 :][:1]]

    sim.inject_fault(Fault.CRASH_BEFORE, "poller", "send_message_batch")
    cursor = {"type": "number", "field": "at", "order": "descending"}
    sim.subscribe_to(api, PAGES | {"cursor": cursor}, ordering="subscription")
    sim.world.run(60)
    keys.insert(0, 3)
    sim.send_command("poll")
    sim.world.run(20)
    assert [key for _, key in sim.history("id")] == [1, 2, 3]


def test_a_page_that_is_edited_before_every_read_does_not_hold_the_walk_up(sim):
    stamps = itertools.count(10)

    def api(request):
        page = int(request.query["page"])
        return [{"id": 2 * page - 1, "at": next(stamps)}, {"id": 2 * page, "at": 1}] if page < 4 else []

    sim.subscribe_to(api, PAGES | {"cursor": {"type": "number", "field": "at"}})
    sim.world.settle()
    assert {key for _, key in sim.history("id")} == {1, 2, 3, 4, 5, 6}
    assert sim.world.call("GET", PATH)["status"]["last_run"]["outcome"] == "caught_up"


def list_that_shifts_once(rows, detail):
    """Two rows a page. Once `rows` has a None at its end, the first row is deleted between two pages."""

    def api(request):
        if request.path != "/tasks":
            return detail(request.path)
        if (page := int(request.query.get("page", 1))) == 2 and rows[-1] is None:
            rows[:] = rows[1:-1]
        return [{"id": key} for key in rows if key][2 * page - 2 : 2 * page]

    return api


@pytest.mark.parametrize("finds_deletes", [{"deletes": "absent"}, {"sweeps": [{"every": "90d"}]}])
def test_one_wrong_404_does_not_delete_a_row_that_shifting_pages_have_hidden(sim, finds_deletes):
    rows, wrong = [1, 2, 3], []

    def detail(path):
        key = int(path.rpartition("/")[2])
        return wrong.pop() if wrong and key == 3 else {"id": key} if key in rows else Response(404)

    sim.subscribe_to(list_that_shifts_once(rows, detail), PAGES | finds_deletes | {"detail": DETAIL})
    sim.world.settle()
    rows.append(None)
    wrong.append(Response(404))
    for _ in range(2):
        sim.run_command("sweep" if "sweeps" in finds_deletes else "poll")
    assert (wrong, sim.changes(after=3)) == ([], ["deleted 1"])


def test_one_wrong_404_does_not_delete_a_hidden_row_whose_change_is_still_queued(sim):
    rows, replies = [1, 2, 3], []
    api = list_that_shifts_once(rows, lambda path: replies.pop() if replies and path == "/tasks/3" else {"path": path})
    sim.subscribe_to(api, PAGES | {"deletes": "absent", "detail": DETAIL})
    sim.world.settle()
    sim.delay_the_worker(20)
    sim.edit("?reset=true")  # Every detail is to be read again.
    sim.world.run(5)
    rows.append(None)
    replies.append(Response(404))
    sim.poll()
    assert (replies, sim.changes(after=3)) == ([], [])


def test_a_row_that_a_single_page_lacks_is_deleted_at_its_first_404(sim):
    rows = [1, 2]
    api = list_that_shifts_once(rows, lambda path: {} if int(path[-1]) in rows else Response(404))
    sim.subscribe_to(api, PAGES | {"pagination": {"type": "number", "size": 3}, "deletes": "absent", "detail": DETAIL})
    sim.world.settle()
    rows.pop()
    sim.send_command("poll")
    assert sim.world.run(3, until=lambda: "deleted 2" in sim.changes())


def test_one_wrong_404_does_not_delete_a_parent_that_shifting_pages_have_hidden(sim):
    rows = [1, 2, 3]
    children = {
        "for_each": {"stream": "tasks", "with": {"task": "id"}},
        "request": {"url": "https://api.test/notes/{{ parent.task }}"},
    }
    streams = {"tasks": PAGES | {"deletes": "absent", "detail": DETAIL}, "notes": children}
    api = list_that_shifts_once(rows, lambda path: [{"id": 1}] if path.startswith("/notes") else Response(404))
    sim.subscribe_to(api, {"streams": streams}, stream="notes")
    sim.world.settle()
    rows.append(None)
    for _ in range(2):
        sim.poll()
    assert sim.changes(after=3) == ["deleted 1:1"]


def test_an_edit_succeeds_although_the_schedule_is_deleted_between_two_of_its_calls(sim):
    def delete_it_first(call):
        if call.operation == "update_schedule":
            del sim.world.scheduler.schedules[call.request["Name"]]

    sim.subscribe()
    sim.world.wire.faults = delete_it_first
    sim.edit(schedule={"every": "5m"})
    assert sim.world.scheduler.schedules[sim.id]["ScheduleExpression"] == "rate(5 minutes)"
