"""Crashes and stalled runs among a parent's writes, staged step by step."""

import pytest

from testkit.world import Fault, Response
from tests.support.forge import Forge, for_each, subscribe
from tests.support.simulated import MINUTE, PATH

ONLY_CHANGED = for_each("issues", when="changed")
WITH_DETAIL = {"issues": {"detail": {"url": "https://api.test/repos/{{ parent.repo }}/issues/{{ key }}"}}}
WHOLE_LISTS = {"issues": {"cursor": None, "request": {"url": "https://api.test/repos/{{ parent.repo }}/issues"}}}


def fault_once(sim, fault, matches):
    """Makes the first of the poller's calls that matches meet the fault. A stall outlasts the lease."""

    def once(call):
        if call.function == "poller" and matches(call):
            sim.world.wire.faults = lambda call: None
            return fault
        return None

    sim.world.wire.faults, sim.world.wire.stall = once, lambda call: 100


def writes_a_parent(call):
    return call.operation == "put_item" and "parent" in call.request["Item"]


def poll_for(sim, seconds):
    sim.send_command("poll")
    sim.world.run(seconds)


@pytest.mark.parametrize("fault", [Fault.CRASH_BEFORE, Fault.CRASH_AFTER])
@pytest.mark.parametrize("operation", ["batch_write_item", "put_item"], ids=["filing", "the row"])
def test_a_changed_parents_list_is_read_although_the_run_dies(sim, fault, operation):
    subscribe(sim, forge := Forge(sim.world, repos=1), changes=ONLY_CHANGED)
    forge.add_repo(2, issues=1)
    fault_once(sim, fault, lambda call: call.operation == operation)
    poll_for(sim, MINUTE)
    sim.poll()
    assert (sim.changes(), sim.status["parents"]["total"]) == (["created 2:1"], 2)


def test_a_parent_that_changes_again_has_its_list_read_again(sim):
    subscribe(sim, forge := Forge(sim.world, repos=1), changes=ONLY_CHANGED)
    forge.save_issue(1, 1)
    forge.repos[1]["pushed"] = True
    sim.poll()
    assert sim.changes() == ["created 1:1"]


def test_a_stalled_run_cannot_bring_back_a_parents_old_state(sim):
    subscribe(sim, forge := Forge(sim.world, repos=1))
    forge.repos[1]["archived"] = True
    fault_once(sim, Fault.STALL_BEFORE, writes_a_parent)
    poll_for(sim, MINUTE)
    forge.repos[1]["archived"] = False  # The next run finds nothing to write, and takes the page for known.
    poll_for(sim, 6 * MINUTE)
    forge.save_issue(1, 1)
    sim.poll()
    assert sim.changes() == ["created 1:1"]


def test_a_stalled_run_cannot_leave_a_shortcut_past_a_later_change(sim):
    subscribe(sim, forge := Forge(sim.world, repos=1, issues=1), changes=WHOLE_LISTS)
    original = forge.issues[1][1]
    forge.issues[1][1] = original | {"title": "first"}
    sends = []

    def ends_the_visit(call):
        sends.extend([call] * (call.operation == "send_message_batch"))
        return sends and writes_a_parent(call)

    fault_once(sim, Fault.STALL_BEFORE, ends_the_visit)
    poll_for(sim, MINUTE)
    forge.issues[1][1] = original | {"title": "second"}
    fault_once(sim, Fault.CRASH_AFTER, lambda call: call.operation == "send_message_batch")
    sim.world.scheduler.schedules.pop("watchdog")
    poll_for(sim, 6 * MINUTE)
    forge.issues[1][1] = original | {"title": "first"}
    sim.poll()
    assert [event["data"]["item"].get("title") for event in sim.events] == [None, "first", "second", "first"]


def test_children_that_are_in_flight_when_their_parent_goes_are_deleted_too(sim):
    subscribe(sim, forge := Forge(sim.world, repos=1))
    forge.save_issue(1, 1)
    sim.delay_the_worker(30)
    poll_for(sim, 5)
    del forge.repos[1]
    poll_for(sim, 10 * MINUTE)
    assert sim.changes() == ["created 1:1", "deleted 1:1"]


def test_a_parent_that_appears_after_the_first_read_has_its_children_announced(sim):
    subscribe(sim, forge := Forge(sim.world, repos=1, issues=1), start="now")
    forge.add_repo(2, issues=1, age=7200)
    sim.poll()
    assert sim.changes() == ["created 2:1"]


@pytest.mark.parametrize(("name", "changes"), [("renamed", ["created 1:1"]), (None, [])], ids=["renamed", "deleted"])
def test_a_detail_request_learns_what_has_become_of_its_parent(sim, name, changes):
    subscribe(sim, forge := Forge(sim.world, repos=1), changes=WITH_DETAIL)
    forge.save_issue(1, 1)
    sim.delay_the_worker(30)
    poll_for(sim, 5)
    forge.repos = {1: {"id": 1, "name": name}} if name else {}
    poll_for(sim, MINUTE)
    assert (sim.changes(), sim.dead_letters, len(sim.world.queue)) == (changes, [], 0)


@pytest.mark.parametrize(
    ("return_is_seen", "history"),
    [
        (False, [("created", None), ("deleted", None), ("created", "restored")]),
        (True, [("created", None), ("updated", "restored")]),
    ],
)
def test_a_detail_from_after_a_parents_return_is_not_followed_by_the_earlier_delete(sim, return_is_seen, history):
    without_stamps = {"issues": WHOLE_LISTS["issues"] | WITH_DETAIL["issues"]}
    subscribe(sim, forge := Forge(sim.world, repos=1, issues=1), changes=without_stamps)
    forge.save_issue(1, 1, title="edited")
    sim.delay_the_worker(60)
    poll_for(sim, 5)
    repo = forge.repos.pop(1)
    poll_for(sim, 20)
    forge.repos[1] = repo
    forge.save_issue(1, 1, title="restored")
    if return_is_seen:
        sim.send_command("poll")
    sim.world.run(2 * MINUTE)
    sim.poll()
    assert sim.history("title") == history


def test_an_immutable_child_comes_back_with_its_parent_although_its_detail_lags(sim):
    forge, lagging = Forge(sim.world, repos=1, issues=1), []
    subscribe(
        sim,
        lambda request: lagging.pop() if lagging and request.path.endswith("/issues/1") else forge(request),
        changes={"issues": WITH_DETAIL["issues"] | {"immutable": True}},
    )
    forge.save_issue(1, 2)  # The cursor moves past the first issue.
    sim.poll()
    sim.delay_the_worker(60)
    repo = forge.repos.pop(1)
    poll_for(sim, 20)
    forge.repos[1] = repo
    poll_for(sim, 20)
    lagging.append(Response(404))
    sim.world.run(5 * MINUTE)
    assert (lagging, sorted(sim.mirror)) == ([], [1, 2])


def test_the_status_shows_the_first_read_of_a_list_that_had_failed_at_first(sim):
    forge = Forge(sim.world, repos=1, issues=600)
    forge.refusals["r1"] = 403
    subscribe(sim, forge, start="now")
    assert (sim.status["baseline"], sim.status["parents"]["failing"]) == ("done", 1)

    forge.refusals, forge.delay = {}, lambda request: 1
    poll_for(sim, 40)
    assert (sim.status["baseline"], sim.status["parents"]["failing"]) == ("running", 0)
    sim.world.run(5 * MINUTE)
    assert (sim.status["baseline"], sim.changes()) == ("done", [])


def test_a_list_that_has_never_been_read_shows_in_the_status_while_the_parents_are_listed_again(sim):
    forge = Forge(sim.world, repos=41)
    forge.refusals = {"r41": 403}
    subscribe(sim, forge, start="now")
    forge.refusals, forge.delay = {}, lambda request: 16 if request.path == "/repos" else 0
    sim.edit("?reset=true")
    asked = len(sim.requests)
    while not any("r41" in request.path for request in sim.requests[asked:]):
        assert sim.status["baseline"] == "running" or sim.status["parents"]["failing"]
        sim.world.run(1)
    sim.world.settle()
    assert sim.status["baseline"] == "done"


@pytest.mark.parametrize(("was_read", "baseline"), [(False, "running"), (True, "done")])
def test_a_reset_does_not_hide_that_a_failing_list_has_never_been_read(sim, was_read, baseline):
    forge = Forge(sim.world, repos=1, issues=1)
    forge.refusals = {} if was_read else {"r1": 403}
    subscribe(sim, forge, start="now")
    forge.refusals = {"r1": 403}
    poll_for(sim, MINUTE)
    assert (sim.status["baseline"], sim.status["parents"]["failing"]) == ("done", 1)

    forge.refusals = {"r1": 429}  # This holds up the round, so the list neither fails nor is read.
    sim.edit("?reset=true")
    sim.world.run(10)
    assert (sim.status["baseline"], sim.status["parents"]["failing"]) == (baseline, 0)
    forge.refusals = {}
    sim.world.run(10 * MINUTE)
    assert (sim.status["baseline"], sim.changes()) == ("done", [])


def test_a_rewind_does_not_hide_the_children_of_a_parent_that_comes_back(sim):
    subscribe(sim, forge := Forge(sim.world, repos=1, issues=1))
    repo = forge.repos.pop(1)
    sim.poll()
    sim.world.call("POST", f"{PATH}/rewind", {"to": "2026-01-05T08:59:00Z"})
    sim.world.settle()
    forge.repos[1] = repo
    sim.poll()
    assert sim.changes() == ["created 1:1", "deleted 1:1", "created 1:1"]


def test_a_stalled_run_ends_quietly_once_its_parents_are_purged(sim):
    subscribe(sim, Forge(sim.world, repos=1, issues=1), "comments", for_each("comments", when="always"))
    scans = []

    def lists_the_issues(call):
        scans.extend([call] * (call.operation == "query" and "parent" in str(call.request)))
        return len(scans) == 2

    fault_once(sim, Fault.STALL_AFTER, lists_the_issues)
    poll_for(sim, 10)
    sim.world.call("DELETE", PATH)
    sim.world.run(15 * MINUTE)
    assert (len(scans), sim.world.errors) == (2, [])


def test_a_child_that_is_deleted_while_in_flight_is_deleted_although_its_parent_never_changes_again(sim):
    changes = {"issues": WHOLE_LISTS["issues"] | ONLY_CHANGED["issues"] | {"deletes": "absent"}}
    subscribe(sim, forge := Forge(sim.world, repos=1), changes=changes, schedule={"every": "5m"})
    sim.delay_the_worker(30)
    forge.save_issue(1, 1)
    forge.repos[1]["pushed"] = 1
    poll_for(sim, 5)
    forge.issues[1].clear()
    forge.repos[1]["pushed"] = 2
    poll_for(sim, 5)
    sim.world.run(20 * MINUTE)
    assert sim.changes() == ["created 1:1", "deleted 1:1"]
    assert sim.poll()["requests"] == 1
