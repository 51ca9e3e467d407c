"""The rules of the walk that are about the cursor."""

import pytest

from tests.integration.scene import API, ASCENDING, iso
from tests.simulation.world import Response

DESCENDING = ASCENDING | {"order": "descending"}


def test_the_cursor_comes_from_the_api_and_not_from_our_clock(scene):
    scene.fill(3)
    scene.subscribe()
    scene.ask()
    assert scene.status["cursor"] == scene.tasks[3]["at"]
    scene.save(4, ago=3630)  # committed late, within the lookback
    scene.ask()
    assert scene.mirror == scene.tasks


def test_stamps_are_compared_as_instants(scene):
    rows = [{"id": 1, "at": "2026-01-04T12:00:00+0900"}, {"id": 2, "at": "2026-01-04 04:00:00.5Z"}]
    scene.answer = lambda request: {"data": rows}
    scene.subscribe()
    assert scene.status["cursor"] == "2026-01-04T04:00:00.5Z"


def test_a_stamp_in_the_future_is_delivered_but_does_not_move_the_cursor(scene):
    scene.fill(1)
    scene.save(2, ago=-(10**8))
    scene.subscribe()
    assert scene.status["cursor"] == scene.tasks[1]["at"]
    scene.save(3, ago=1800)
    scene.ask()
    assert scene.mirror == scene.tasks


def test_the_edit_that_corrects_a_stamp_in_the_future_is_not_taken_for_an_older_state(scene):
    scene.save(1, ago=-(10**8))
    scene.subscribe()
    scene.save(1, state="done")
    scene.ask()
    assert scene.changes() == ["created 1", "updated 1"]


def test_the_filter_is_frozen_for_one_walk(scene):
    scene.fill(1)
    scene.subscribe()
    scene.requests.clear()
    for key in range(2, 40):
        scene.save(key, ago=3000 - key)
    scene.ask()
    assert len(scene.requests) == 4
    assert len({request.query["since"] for request in scene.requests}) == 1


@pytest.mark.parametrize("declared", ["descending", "unknown", "ascending"])
def test_a_newest_first_walk_commits_only_when_complete_yet_resumes_at_its_page(scene, declared):
    scene.fill(30)

    def newest_first(request):
        page = scene.keyset_page(request, scene.matching(request)[::-1])
        return Response(500) if broken and scene.tasks[1] in page["data"] else page

    scene.answer, broken = newest_first, True
    scene.subscribe({"cursor": ASCENDING | {"order": declared}})
    assert (len(scene.events), scene.status["cursor"]) == (20, None)
    broken = False
    assert scene.ask()["requests"] == 1
    assert (scene.mirror, scene.status["cursor"]) == (scene.tasks, scene.tasks[30]["at"])


def test_an_ascending_walk_commits_page_by_page(scene):
    scene.fill(30)
    scene.answer = lambda request: Response(500) if len(scene.requests) > 2 else scene.keyset_page(request)
    scene.subscribe()
    assert scene.status["cursor"] == scene.tasks[20]["at"]


@pytest.mark.parametrize(("kind", "clock_behind"), [("timestamp", 0), ("timestamp", 86_400), ("number", 0)])
def test_no_walk_commits_past_an_item_that_changed_behind_it(scene, kind, clock_behind):
    def stamp():
        return int(scene.world.now) - clock_behind

    rows = {key: {"id": key, "at": stamp() - 1000} for key in (1, 2)}

    def by_id(request):
        if len(scene.requests) == 2:
            for key in (1, 2):
                scene.world.sleep(5)
                rows[key] = {"id": key, "at": stamp()}
        rest = [row for row in rows.values() if row["at"] >= int(request.query.get("since", 0))]
        rest = [row for row in rest if row["id"] > int(request.query.get("after", 0))]
        return {"data": rest[:1], "next": f"{request.url}{'&' if request.query else '?'}after=1" if rest[1:] else None}

    scene.answer = by_id
    spelling = {"format": "epoch_seconds", "lookback": "1s"} if kind == "timestamp" else {}
    scene.subscribe({"cursor": {"type": kind, "field": "at", **spelling}})
    scene.ask()
    assert scene.mirror == rows


def test_a_newest_first_list_without_a_filter_is_read_only_as_far_as_the_lookback(scene):
    scene.fill(45)
    scene.answer = lambda request: scene.keyset_page(request, scene.matching(request)[::-1])
    scene.subscribe({"request": {"url": API}, "cursor": DESCENDING})
    scene.save(46)
    assert scene.ask()["requests"] == 1
    assert scene.mirror == scene.tasks


def test_a_missing_token_never_erases_the_stored_one(scene):
    tokens = iter(["first", None, ""])
    scene.answer = lambda request: {"data": [], "token": next(tokens)}
    scene.subscribe({"cursor": {"type": "token", "next": "body.token"}, "pagination": None})
    scene.ask()
    scene.ask()
    assert [request.query.get("since") for request in scene.requests] == [None, "first", "first"]
    assert scene.status["cursor"] == "first"


def test_a_number_cursor_is_never_rounded(scene):
    scene.answer = lambda request: {"data": [{"id": 10**40 + 1}]}
    scene.subscribe({"cursor": {"type": "number", "field": "id", "add": 1}})
    scene.ask()
    assert scene.requests[-1].query["since"] == str(10**40 + 2)


def test_items_without_stamps_go_by_the_date_header(scene):
    scene.answer = lambda request: Response(200, {"data": []}, {"Date": "Sun, 04 Jan 2026 10:00:00 GMT"})
    scene.subscribe({"cursor": {"type": "timestamp", "lookback": "1m"}})
    scene.ask()
    assert scene.requests[-1].query["since"] == "2026-01-04T09:59:00Z"


def test_backfill_bounds_the_first_read_and_keeps_a_sweep_quiet_about_older_items(scene):
    scene.save(1, ago=10 * 86_400)
    scene.save(2, ago=3600)
    began = scene.world.now
    scene.subscribe({"sweeps": [{"every": "7d"}]}, backfill="2d")
    assert iso(began - 2 * 86_400) <= scene.requests[0].query["since"] <= iso(scene.world.now - 2 * 86_400)
    assert scene.ask("sweep")["fetched"] == 2
    assert scene.changes() == ["created 2"]


def test_a_reset_reads_everything_again_and_announces_only_differences(scene):
    scene.fill(3)
    token = "first"

    def sync(request):
        if request.query.get("since", token) != token:
            return Response(410)
        return {"data": [] if request.query else list(scene.tasks.values()), "token": token}

    scene.answer = sync
    rules = [{"when": "status == `410`", "then": "reset"}]
    scene.subscribe(
        {"cursor": {"type": "token", "next": "body.token"}, "responses": rules, "sweeps": [{"every": "7d"}]}
    )
    token = "second"
    del scene.tasks[1]
    scene.save(2)
    scene.ask()
    assert (scene.changes(3), scene.status["cursor"]) == (["updated 2", "deleted 1"], "second")


def test_starting_now_is_silent_only_about_what_existed_before_the_first_walk(scene):
    scene.fill(25)

    def changing(request):
        if len(scene.requests) == 2:
            scene.world.sleep(2)
            scene.save(26)
            scene.save(1, state="done")
        return scene.keyset_page(request)

    scene.answer = changing
    scene.subscribe(start="now")
    scene.save(27, ago=30)  # stamped before the first walk, but not part of it
    scene.ask()
    assert sorted(scene.changes()) == ["created 26", "created 27", "updated 1"]
