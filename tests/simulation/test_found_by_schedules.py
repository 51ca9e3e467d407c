"""Faults that random schedules have found, each staged so that it does not depend on a seed."""

import itertools

import pytest

from testkit.world import Fault, Response
from tests.support.simulated import DETAIL, PATH, PUSH

PAGES = {"items": "body.data", "pagination": {"type": "url", "next": "body.next"}}
CHANGE_LOG = PAGES | {
    "request": {"url": "https://api.test/tasks", "params": {"since": "{{ cursor }}"}},
    "cursor": {"type": "token", "next": "body.sync"},
}


def one_entry_a_page(log):
    def api(request):
        at = int(request.query.get("page", request.query.get("since", 0)))
        following = {"next": f"/tasks?page={at + 1}"} if log[at + 1 :] else {"sync": str(len(log))}
        return {"data": log[at : at + 1]} | following

    return api


def test_a_refused_page_token_does_not_replay_a_change_log(sim):
    page = one_entry_a_page([{"id": 1, "state": state} for state in ("open", "paid", "refunded")])
    refusals = [Response(403)] * 2

    def api(request):
        return refusals.pop() if refusals and request.query.get("page") == "2" else page(request)

    sim.subscribe_to(api, CHANGE_LOG)
    sim.world.settle()
    for _ in range(2):
        sim.poll()
    assert not refusals
    assert sim.history("state") == [("created", "open"), ("updated", "paid"), ("updated", "refunded")]


def test_a_row_without_a_key_is_reported_though_the_rows_before_it_fill_every_poll(sim):
    prices = itertools.count()

    def api(_request):
        return {"data": [*({"id": key, "price": next(prices)} for key in (1, 2)), {"price": 0}], "sync": "end"}

    sim.subscribe_to(api, CHANGE_LOG, max_items_per_poll=2)
    sim.world.settle()
    for _ in range(2):
        sim.poll()
    letters = sim.world.call("GET", f"{PATH}/dead-letters")["items"]
    assert [letter["error"] for letter in letters] == ["the item has no key at id"]


def test_a_change_that_the_first_walk_meets_while_its_item_is_queued_is_in_a_batch(sim):
    def api(request):
        if "page" in request.query:
            return {"data": [{"id": 1, "state": "B"}]}
        return {"data": [{"id": 1, "state": "A"}], "next": "/tasks?page=last"}

    sim.delay_the_worker(10)
    sim.subscribe_to(api, PAGES, start="now", events=["item.*", "batch.completed"])
    sim.world.settle()
    assert [(event["type"], event["data"].get("done")) for event in sim.events] == [
        ("item.updated", None),
        ("batch.completed", 1),
    ]


@pytest.mark.parametrize("crash", [Fault.CRASH_BEFORE, Fault.CRASH_AFTER])
def test_a_batch_waits_for_the_changes_that_a_poller_was_sending_when_it_died(sim, crash):
    refusals = [Response(500)] * 4

    def receive(request):
        return (
            refusals.pop() if request.json["type"] == "item.created" and refusals else sim.events.append(request.json)
        )

    sim.world.serve("hooks.test", receive)
    sim.inject_fault(crash, "poller", "send_message_batch")
    sim.subscribe_to(lambda request: [{"id": 1}], {}, events=["item.*", "batch.completed"])
    sim.world.run(60)
    sim.poll()
    assert [(event["type"], event["data"].get("total")) for event in sim.events] == [
        ("item.created", None),
        ("batch.completed", 1),
    ]


@pytest.mark.parametrize("attempts", [2, 10])
@pytest.mark.parametrize("recorded", [False, True])
def test_an_item_that_is_deleted_between_its_listing_and_its_detail_holds_up_nothing(sim, recorded, attempts):
    items, doomed = {"1": {"id": "1"}} if recorded else {}, set()

    def api(request):
        if request.path != "/tasks":
            return items.get(request.path.removeprefix("/tasks/")) or Response(404)
        listed = list(items.values())
        while doomed:
            del items[doomed.pop()]
        return listed

    sim.subscribe_to(
        api, {"detail": DETAIL, "deletes": "absent"}, ordering="subscription", retry={"attempts": attempts}
    )
    sim.world.settle()
    items["1"] = {"id": "1", "state": "edited"}
    doomed.add("1")
    sim.send_command("poll")
    sim.world.run(60)
    items["2"] = {"id": "2"}
    sim.send_command("poll")
    sim.world.run(60)
    assert sim.history("id") == [("created", "1"), ("deleted", "1")] * recorded + [("created", "2")]
    assert sim.world.call("GET", f"{PATH}/dead-letters")["items"] == []


def test_a_missing_detail_holds_up_a_single_line_only_briefly_though_the_next_sweep_is_far_off(sim):
    items = [{"id": 1}, {"id": 2}]

    def api(request):
        return {"/tasks": items, "/tasks/2": {"id": 2}}.get(request.path, Response(404))

    sim.subscribe_to(api, {"detail": DETAIL, "sweeps": [{"every": "7d"}]}, ordering="subscription")
    sim.world.run(120)
    assert sim.history("id") == [("created", 2)]
    assert [letter["key"] for letter in sim.world.call("GET", f"{PATH}/dead-letters")["items"]] == ["1"]
    del items[0]
    sim.run_command("sweep")
    assert sim.world.call("GET", f"{PATH}/dead-letters")["items"] == []


def test_a_late_push_of_a_delete_does_not_outrank_a_record_from_before_a_reset(sim):
    replies = [[{"id": 1, "version": 3}]]
    request = {"url": "https://api.test/tasks", "params": {"view": "{{ config.view }}"}}
    connector = {"request": request, "version": "version", "tombstone": "deleted", "push": PUSH}
    sim.subscribe_to(lambda request: replies.pop() if replies else Response(503), connector, config={"view": "a"})
    sim.world.settle()
    sim.world.call("PUT", f"{PATH}?reset=true", sim.settings | {"config": {"view": "b"}})
    sim.push({"id": 1, "version": 2, "deleted": True})
    sim.world.run(30)
    assert sim.history("version") == [("created", 3)]


def test_a_delete_keeps_its_content_when_an_earlier_message_comes_again_ahead_of_it(sim):
    item = {"id": 1, "state": "A"}
    sim.world.event_source.delay = lambda: 10  # so that the worker gets both messages at once
    sim.subscribe_to(lambda request: [item], {"tombstone": "deleted"}, events=["item.deleted"])
    sim.world.run(2)
    item["deleted"] = True
    sim.inject_fault(Fault.CRASH_BEFORE, "worker", "hooks.test")
    sim.poll()
    assert sim.history("state") == [("deleted", "A")]


@pytest.mark.parametrize("attempts", [1, 10])
def test_a_lagging_detail_does_not_undo_one_that_was_ahead_of_its_listing(sim, attempts):
    listings, details = iter((1, 2)), iter((3, 2, 3))

    def api(request):
        if request.path == "/tasks":
            return [{"id": 1, "version": next(listings)}]
        return {"id": 1, "version": next(details)}

    sim.subscribe_to(api, {"detail": DETAIL, "version": "version"}, retry={"attempts": attempts})
    sim.world.settle()
    sim.poll()
    assert sim.history("version") == [("created", 3)]


def reset_to_another_version_field(sim, connector):
    request = {"url": "https://api.test/tasks?v=2"}
    document = {"request": request, "items": "body", "primary_key": "id"} | connector | {"version": "new"}
    sim.world.call("PUT", "/v1/connectors/tasks?reset=true", document)


def test_a_listing_from_before_a_reset_does_not_make_its_detail_seem_old(sim):
    item, connector = {"id": 1, "old": 900, "new": 1}, {"detail": DETAIL, "version": "old"}
    sim.delay_the_worker(10)
    sim.subscribe_to(lambda request: [item] if request.path == "/tasks" else item, connector)
    sim.world.run(2)
    reset_to_another_version_field(sim, connector)
    sim.world.run(15)
    assert sim.history("new") == [("created", 1)]


def test_a_tombstone_after_a_reset_does_not_delete_an_item_whose_detail_has_shown_its_return(sim):
    listed, connector = {"id": 1, "old": 901, "new": 1}, {"detail": DETAIL, "version": "old", "tombstone": "deleted"}
    detail = {"id": 1, "old": 903, "new": 3}
    sim.delay_the_worker(10)
    sim.subscribe_to(lambda request: [listed] if request.path == "/tasks" else detail, connector)
    sim.world.run(2)
    listed |= {"old": 902, "new": 2, "deleted": True}
    reset_to_another_version_field(sim, connector)
    sim.world.settle()
    assert sim.history("new") == [("created", 3)]


def test_a_single_line_keeps_up_with_a_receiver_that_takes_one_event_in_five_seconds(sim):
    world, taken = sim.world, []

    def receive(_request):
        if taken and world.now < taken[-1] + 5:
            return Response(429, b"", {"Retry-After": "5"})
        return taken.append(world.now)

    world.serve("hooks.test", receive)
    sim.subscribe_to(lambda request: [{"id": key} for key in range(40)], {}, ordering="subscription")
    world.settle()
    assert len(taken) == 40
    assert taken[-1] - taken[0] < 1.5 * 39 * 5


def test_a_change_that_a_dying_worker_parked_is_delivered_once(sim):
    """The worker's batch holds a trial and then the change. When it comes again, the trial succeeds."""
    world, items = sim.world, [{"id": 1}]
    world.serve("hooks.test", lambda request: Response(410))
    sim.subscribe_to(lambda request: items, {}, ordering="subscription", retry={"delay": "1h"})
    world.run(5)
    world.event_source.delay = lambda: 3
    sim.send_command("poll")  # has the parked event tried
    world.run(until=lambda: any('"trial":true' in message.body for message in world.queue.messages()))
    items.append({"id": 2})
    sim.send_command("poll")
    sim.world.event_source.deletes = lambda record: False  # as if it died at the end of its batch
    world.run(10)
    sim.world.event_source.deletes = lambda record: True
    world.serve("hooks.test", lambda request: sim.events.append(request.json))
    world.run(900)
    assert sim.history("id") == [("created", 1), ("created", 2)]


def test_two_pages_of_a_change_log_about_the_same_item_do_not_end_its_walk(sim):
    log = [{"id": 1, "state": "open"}, {"id": 1, "state": "paid"}, {"id": 2, "state": "open"}]

    def api(request):
        at = int(request.query["page"])
        return {"data": log[at : at + 1]} | ({} if log[at + 1 :] else {"sync": "end"})

    request = {"url": "https://api.test/tasks", "params": {"since": "{{ cursor }}", "page": "{{ page }}"}}
    sim.subscribe_to(api, CHANGE_LOG | {"request": request, "pagination": {"type": "offset"}})
    sim.world.settle()
    assert sorted(sim.history("id")) == [("created", 1), ("created", 2), ("updated", 1)]


def test_a_run_that_finds_the_cap_used_up_by_a_dead_one_does_not_hide_the_lag(sim):
    world = sim.world

    def crash_once_the_rest_is_kept(call):
        if call.operation == "batch_write_item" and "#staged" in str(call.request):
            world.wire.faults = lambda call: None
            return Fault.CRASH_AFTER
        return None

    world.wire.faults = crash_once_the_rest_is_kept
    sim.subscribe_to(lambda request: [{"id": 1}, {"id": 2}], {}, max_items_per_poll=1)
    world.run(100)
    world.wire.faults = lambda call: Fault.REFUSED if call.operation == "api.test" else None
    sim.poll()
    status = world.call("GET", PATH)["status"]
    assert status["last_run"]["enqueued"] or status["lag_seconds"] >= 100


def test_a_detail_with_a_higher_version_is_believed_though_it_has_undone_the_listed_edit(sim):
    states = [{"id": 1, "version": version, "state": state} for version, state in enumerate("ABA", 1)]
    listings, details = iter(states[:2]), [states[0], states[2]]
    connector = {"detail": DETAIL, "version": "version"}
    sim.subscribe_to(lambda request: [next(listings)] if request.path == "/tasks" else details.pop(0), connector)
    sim.world.settle()
    sim.poll()
    assert sim.history("version") == [("created", 1), ("updated", 3)]


def test_one_404_and_a_tombstone_do_not_delete_an_item_whose_stored_detail_is_later_than_both(sim):
    listings = iter([{"id": 1, "version": 1}, {"id": 1, "version": 2}, {"id": 1, "version": 3, "deleted": True}])
    details = [{"id": 1, "version": 4}, Response(404), {"id": 1, "version": 4}]
    connector = {"detail": DETAIL, "version": "version", "tombstone": "deleted"}
    sim.world.event_source.delay = lambda: 10
    sim.subscribe_to(lambda request: [next(listings)] if request.path == "/tasks" else details.pop(0), connector)
    for _ in range(2):
        sim.world.run(2)
        sim.send_command("poll")
    sim.world.settle()
    assert sim.history("version") == [("created", 4)]


def test_what_a_silent_first_walk_has_set_aside_stays_silent_after_a_reset(sim):
    def api(request):
        key = 1 if "page" in request.query else 2
        return {"data": [{"id": key, "old": 900 + key, "new": key}], "next": "/tasks?page=2" if key == 2 else None}

    def connector(field):
        cursor = {"type": "number", "field": field, "order": "descending"}
        return PAGES | {"request": {"url": "https://api.test/tasks"}, "primary_key": "id", "cursor": cursor}

    sim.inject_fault(Fault.CRASH_BEFORE, "poller", "send_message_batch")
    sim.subscribe_to(api, connector("old"), start="now", ordering="subscription")
    sim.world.run(60)
    sim.world.call("PUT", "/v1/connectors/tasks?reset=true", connector("new"))
    sim.poll()
    assert len(sim.world.call("GET", f"{PATH}/records")["items"]) == 2
    assert sim.history("id") == []


def test_a_push_that_comes_again_does_not_replace_the_events_of_a_message_behind_it(sim):
    replies = [[], [{"id": 1, "version": 1}]]
    connector = {"version": "version", "merge": True, "push": PUSH}
    sim.subscribe_to(lambda request: replies.pop(0) if replies else [{"id": 1, "version": 2}], connector)
    sim.world.settle()
    sim.delay_the_worker(10)  # so that the worker gets both messages at once
    sim.push({"id": 1, "version": 2})
    sim.inject_fault(Fault.CRASH_BEFORE, "worker", "hooks.test")
    sim.poll()
    assert sim.history("version") == [("created", 1), ("updated", 2)]


def test_a_reset_during_a_silent_first_read_announces_nothing_that_is_read_twice(sim):
    request = {"url": "https://api.test/tasks", "params": {"since": "{{ cursor }}"}}
    connector = {"request": request, "cursor": {"type": "number", "field": "n", "order": "ascending"}}
    sim.inject_fault(Fault.CRASH_BEFORE, "poller", "send_message_batch")
    sim.subscribe_to(lambda request: [{"id": 1, "n": 1}], connector, start="now")
    sim.world.run(60)
    sim.edit("?reset=true")
    sim.poll()
    assert (sim.changes(), [record["key"] for record in sim.listed(f"{PATH}/records")]) == ([], ["1"])


def test_a_change_that_the_first_read_meets_is_in_a_batch_although_the_first_detail_is_still_awaited(sim):
    listings = []

    def api(request):
        if request.path == "/tasks":
            listings.append({"id": 1, "title": "after" if listings else "before"})
            return listings[-1:]
        return listings[-1] if len(listings) > 1 else Response(404)

    sim.inject_fault(Fault.CRASH_AFTER, "poller", "send_message_batch")
    connector = {"detail": DETAIL, "deletes": "absent"}
    sim.subscribe_to(api, connector, start="now", events=["item.updated", "batch.completed"])
    sim.world.run(3600)
    assert [event["type"] for event in sim.events] == ["item.updated", "batch.completed"]
    assert sim.events[-1]["data"]["done"] == 1


def test_a_sweep_that_failed_with_the_polls_is_tried_again_as_soon_as_they_recover(sim):
    replies = [[{"id": 1}]]
    sim.subscribe_to(lambda request: replies[-1], {"sweeps": [{"every": "7d"}]})
    sim.world.settle()
    replies.append(Response(403))
    for command in ("poll", *["sweep"] * 6):
        sim.send_command(command)
        sim.world.run(2)
    assert "403" in sim.status["cause"]
    replies.append([{"id": 1}])
    sim.send_command("poll")
    sim.world.run(10)
    assert sim.status["cause"] is None


def test_a_parked_event_whose_trial_fails_is_not_overtaken_although_the_suspension_ends_meanwhile(sim):
    sim.refuse(410)
    sim.subscribe()
    for title in ("first", "second"):
        sim.save(1, title=title)
        sim.send_command("poll")
        sim.world.run(20)
    sim.world.wire.stall = lambda call: 30

    def refuse_and_stall(event):
        sim.world.wire.faults = stall_after_parking
        return Response(410)

    def stall_after_parking(call):
        if call.operation == "put_item" and "#letters" in str(call.request):
            sim.world.wire.faults = lambda call: None
            sim.stop_refusing()
            return Fault.STALL_AFTER
        return None

    sim.accept = refuse_and_stall
    assert sim.world.run(600, until=lambda: sim.accept is not refuse_and_stall)
    sim.send_command("resume")
    sim.world.run(600)
    assert sim.revisions("1") == [1, 2]


def test_a_sweep_does_not_announce_what_a_silent_first_read_has_left_waiting_under_the_cap(sim):
    def api(request):
        if "page" in request.query:
            return {"data": [{"id": 1, "state": "B"}, {"id": 2, "state": "B"}, {"id": 3}]}
        return {"data": [{"id": 1, "state": "A"}, {"id": 2, "state": "A"}], "next": "/tasks?page=last"}

    connector = PAGES | {"sweeps": [{"every": "7d"}]}
    sim.subscribe_to(api, connector, start="now", max_items_per_poll=1, schedule={"every": "5m"})
    sim.send_command("sweep")
    sim.world.run(3600)
    assert "created 3" not in sim.changes()
    assert "3" in [record["key"] for record in sim.listed(f"{PATH}/records")]


@pytest.mark.parametrize("trouble", ["a crash", "a failing API"])
def test_a_reset_before_the_first_page_does_not_let_a_change_log_undo_a_push(sim, trouble):
    log = [{"id": 1, "version": version} for version in (1, 2)]
    if trouble == "a crash":
        sim.inject_fault(Fault.CRASH_AFTER, "poller", "update_item")
    sim.subscribe_to(lambda request: Response(503), CHANGE_LOG | {"version": "version", "push": PUSH})
    sim.push(log[-1])
    sim.world.run(30)
    sim.answer = one_entry_a_page(log)
    sim.edit("?reset=true")
    sim.world.run(600)
    sim.poll()
    assert sim.history("version") == [("created", 2)]


@pytest.mark.parametrize("edit", [{"version": "to_number(version)"}, {"version": None, "push": None}])
def test_an_edit_of_the_version_does_not_let_a_change_log_undo_a_push(sim, edit):
    log, connector = [{"id": 1, "version": 1}], CHANGE_LOG | {"version": "version", "push": PUSH}
    sim.subscribe_to(one_entry_a_page(log), connector)
    sim.world.settle()
    log += [{"id": 1, "version": version} for version in (2, 3)]
    sim.push(log[-1])
    sim.subscribe_to(sim.answer, connector | edit)
    sim.poll()
    assert sim.history("version") == [("created", 1), ("updated", 3)]


def test_a_change_log_does_not_undo_a_push_between_the_edits_that_add_pushes_and_change_the_version(sim):
    log, connector = [{"id": 1, "version": 1}], CHANGE_LOG | {"version": "version"}
    sim.subscribe_to(one_entry_a_page(log), connector)
    sim.world.settle()
    log += [{"id": 1, "version": version} for version in (2, 3)]
    sim.subscribe_to(sim.answer, connector | {"push": PUSH})
    sim.push(log[-1])
    sim.subscribe_to(sim.answer, connector | {"push": PUSH, "version": "to_number(version)"})
    sim.poll()
    assert sim.history("version") == [("created", 1), ("updated", 2), ("updated", 3)]


def test_pushed_items_are_taken_once_a_run_has_followed_the_edit_that_adds_them(sim):
    connector = CHANGE_LOG | {"version": "version"}
    sim.subscribe_to(one_entry_a_page([]), connector)
    sim.world.settle()
    sim.subscribe_to(sim.answer, connector | {"push": PUSH})
    for key in (1, 2):  # The list shows neither, and the first only starts a poll.
        sim.push({"id": key, "version": 1})
        sim.world.settle()
    assert sim.changes() == ["created 2"]


def test_an_edit_from_before_the_subscription_does_not_cost_it_a_change_logs_history(sim):
    connector = CHANGE_LOG | {"primary_key": "id", "push": PUSH}
    sim.world.call("PUT", "/v1/connectors/tasks", connector | {"version": "to_number(version)"})
    log = [{"id": 1, "version": version} for version in (1, 2)]
    sim.subscribe_to(one_entry_a_page(log), connector | {"version": "version"})
    sim.world.settle()
    assert sim.history("version") == [("created", 1), ("updated", 2)]
