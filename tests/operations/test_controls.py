"""Pausing, resuming, rewinding and editing."""

import pytest

from tests.integration.scene import API, ASCENDING, PATH, iso
from tests.operations.fleet import MINUTE, PASS, WITH_STATE_CHANGES
from tests.simulation.world import Response


def test_a_pause_stops_all_polls_and_resume_catches_up_and_goes_on(fleet):
    fleet.subscribe(schedule={"every": "1m"}, events=WITH_STATE_CHANGES)
    fleet.ask("pause")
    fleet.ask("pause")
    fleet.save(1)
    fleet.ask("poll")
    fleet.edit(max_lag="20m")
    fleet.world.run(60 * MINUTE)
    assert (fleet.status["state"], len(fleet.requests)) == ("paused", 1)

    fleet.ask("resume")
    assert fleet.mirror == fleet.tasks
    fleet.save(2)
    fleet.world.run(PASS)

    assert (fleet.mirror, fleet.state_changes(), fleet.counts) == (fleet.tasks, ["paused", "active"], {})


def test_a_pause_stops_a_backfill_which_later_goes_on_where_it_was(fleet):
    fleet.subscribe()
    fleet.fill(300)
    fleet.world.call("POST", f"{PATH}/poll")
    fleet.world.run(until=lambda: fleet.events)

    fleet.ask("pause")
    assert len(fleet.events) < 100
    fleet.ask("resume")

    assert (len(fleet.events), fleet.mirror) == (300, fleet.tasks)


def test_until_pauses_on_time_and_only_a_later_until_resumes(fleet):
    fleet.subscribe(schedule={"every": "1d", "until": iso(fleet.world.now + 30 * MINUTE)}, events=WITH_STATE_CHANGES)
    fleet.world.run(29 * MINUTE)
    assert fleet.status["state"] == "active"
    fleet.world.run(3 * MINUTE)
    assert (fleet.status["state"], "until" in fleet.status["cause"]) == ("paused", True)
    assert fleet.world.request("POST", f"{PATH}/resume").status == 409
    fleet.save(1)

    fleet.edit(schedule={"every": "1d", "until": iso(fleet.world.now + 30 * MINUTE)})
    fleet.world.settle()

    assert (fleet.mirror, fleet.state_changes()) == (fleet.tasks, ["paused", "active"])


def test_failing_and_its_end_are_each_announced_once_with_the_cause(fleet):
    fleet.subscribe(schedule={"every": "1m"}, events=["subscription.*"])

    fleet.answer = lambda request: Response(401)
    fleet.world.run(20 * MINUTE)
    fleet.answer = fleet.keyset_page
    fleet.ask()

    failing, active = (event["data"] for event in fleet.events)
    assert (failing["state"], "401" in failing["cause"]) == ("failing", True)
    assert active == {"state": "active", "cause": None}


def test_state_changes_are_sent_only_to_those_who_ask(fleet):
    fleet.subscribe()

    fleet.ask("pause")

    assert (fleet.status["state"], fleet.events) == ("paused", [])


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize("to", ["2026-01-01T00:00:00Z", None])
def test_a_rewind_reads_from_there_and_announces_only_what_differs(fleet, to, paused):
    fleet.fill(5)
    fleet.subscribe()
    fleet.tasks[2]["status"] = "changed under the same stamp"
    fleet.ask("pause" if paused else "poll")
    assert len(fleet.events) == 5

    fleet.world.call("POST", f"{PATH}/rewind", {"to": to})
    fleet.ask("resume") if paused else fleet.world.settle()

    assert fleet.changes(after=5) == ["updated 2"]
    assert fleet.status["cursor"] == fleet.tasks[5]["at"]


def test_a_rewind_to_what_is_no_cursor_is_refused(fleet):
    fleet.subscribe()

    refusal = fleet.world.request("POST", f"{PATH}/rewind", {"to": "last week"})

    assert (refusal.status, refusal.body["detail"].startswith("to: ")) == (422, True)


def test_an_edit_keeps_the_cursor_announces_nothing_and_applies_to_the_next_run(fleet):
    fleet.fill(3)
    fleet.subscribe()
    cursor = fleet.status["cursor"]

    fleet.edit(schedule={"every": "2m"}, triggers={"done": "status == 'done'"})
    fleet.world.settle()
    assert (fleet.status["cursor"], len(fleet.events)) == (cursor, 3)
    fleet.save(1, status="done")
    fleet.world.run(4 * MINUTE)

    assert fleet.changes(after=3) == ["updated 1", "trigger.entered 1"]


def test_an_edit_that_changes_the_cursors_meaning_needs_reset_which_keeps_the_records(fleet):
    fleet.fill(3)
    fleet.subscribe(config={"project": "a"})
    fleet.save(4, ago=86_400)

    refusal = fleet.world.request("PUT", PATH, fleet.document(config={"project": "b"}))
    assert (refusal.status, "?reset=true" in refusal.body["detail"]) == (409, True)
    assert fleet.document()["config"] == {"project": "a"}
    fleet.edit("?reset=true", config={"project": "b"})
    fleet.world.settle()

    assert fleet.changes(after=3) == ["created 4"]


@pytest.mark.parametrize(
    "change", [{"request": {"url": f"{API}/v2"}}, {"primary_key": "[id][0]"}, {"cursor": ASCENDING | {"field": "@.at"}}]
)
def test_so_does_such_an_edit_of_its_connector(fleet, change):
    fleet.fill(3)
    fleet.subscribe()
    fleet.save(4, ago=86_400)
    shown = fleet.world.call("GET", "/v1/connectors/tasks")
    edited = {key: shown[key] for key in shown.keys() - {"name", "builtin", "secrets"}} | change

    assert fleet.world.request("PUT", "/v1/connectors/tasks", edited).status == 409
    fleet.world.call("PUT", "/v1/connectors/tasks?reset=true", edited)
    fleet.ask()

    assert fleet.changes(after=3) == ["created 4"]


def test_new_credentials_are_tried_at_once_in_spite_of_the_backoff(fleet):
    fleet.save(1)
    fleet.answer = lambda request: (
        fleet.keyset_page(request) if request.headers["authorization"] == "Bearer new" else Response(401)
    )
    fleet.subscribe({"auth": {"type": "bearer", "token": "{{ secrets.token }}"}}, secrets={"token": "old"})
    assert fleet.status["state"] == "failing"

    fleet.edit(secrets={"token": "new"})
    fleet.world.settle()

    assert (fleet.status["state"], fleet.changes()) == ("active", ["created 1"])


def test_the_etag_follows_edits_and_not_polls_or_repeats(fleet):
    fleet.subscribe()
    etag = fleet.world.request("GET", PATH).headers["ETag"]
    fleet.ask()
    fleet.edit()

    fresh = fleet.world.request("PUT", PATH, fleet.document(max_lag="1h"), {"if-match": etag})
    stale = fleet.world.request("PUT", PATH, fleet.document(max_lag="2h"), {"if-match": etag})

    assert (fresh.status, stale.status, fleet.document()["max_lag"]) == (200, 412, "1h")
    assert fleet.world.request("DELETE", PATH, headers={"if-match": etag}).status == 412


def test_of_two_edits_at_once_with_one_etag_one_wins(fleet):
    fleet.subscribe()
    world, document, statuses = fleet.world, fleet.document(), {}
    headers = {"if-match": world.request("GET", PATH).headers["ETag"]}

    def edit(max_lag):
        statuses[world.request("PUT", PATH, document | {"max_lag": max_lag}, headers).status] = max_lag

    world.after(0, lambda: edit("1h"))
    world.after(0, lambda: edit("2h"))
    world.run(10)

    assert statuses.keys() == {200, 412}
    assert fleet.document()["max_lag"] == statuses[200]


def test_a_rewind_into_the_future_is_refused(fleet):
    fleet.subscribe()
    reply = fleet.world.request("POST", f"{PATH}/rewind", {"to": iso(fleet.world.now + 60 * MINUTE)})
    assert (reply.status, "is in the future" in reply.body["detail"]) == (422, True)
