"""Whose credentials go where."""

from urllib.parse import parse_qsl

import pytest

from tests.integration.scene import API, PATH
from tests.simulation.world import Response

CLIENT = {"type": "oauth2", "token_url": "https://auth.test/", "client_id": "app", "client_secret": "{{ secrets.app }}"}
BEARER = {"type": "bearer", "token": "{{ secrets.token }}"}


def put(scene, name, **settings):
    usual = {"connector": "tasks", "schedule": {"every": "1d"}, "start": "beginning", "destination": {"type": "none"}}
    reply = scene.world.request("PUT", PATH.replace("tasks", name), usual | settings)
    scene.world.settle()
    return reply


@pytest.fixture
def lender(scene):
    """With a server that takes each refresh token once, and gives it as the access token."""
    spent = set()

    def issue(request):
        if (token := dict(parse_qsl(request.body.decode()))["refresh_token"]) in spent:
            return Response(400, {"error": "invalid_grant"})
        spent.add(token)
        return {"access_token": token, "refresh_token": token + "+"}

    scene.world.serve("auth.test", issue)
    auth = CLIENT | {"refresh_token": "{{ secrets.refresh }}"}
    scene.subscribe({"auth": auth}, secrets={"app": "the-secret", "refresh": "alice"})
    return scene


def tokens_sent(scene):
    return [request.headers["authorization"].removeprefix("Bearer ") for request in scene.requests]


@pytest.mark.parametrize(
    ("own", "tokens"),
    [({}, ["alice"] * 3), ({"refresh": "alice"}, ["alice"] * 3), ({"refresh": "bobby"}, ["alice", "bobby", "alice"])],
)
def test_a_borrower_shares_the_access_token_unless_it_has_another_refresh_token(lender, own, tokens):
    put(lender, "borrower", secrets_from="tasks", secrets=own)
    lender.ask()
    assert tokens_sent(lender) == tokens


def test_a_borrower_with_a_spent_copy_follows_its_lender_to_a_new_authorisation(lender):
    put(lender, "borrower", secrets_from="tasks", secrets={"refresh": "alice"})
    put(lender, "tasks", secrets={"refresh": "alice-again"})
    lender.ask()
    lender.world.call("POST", PATH.replace("tasks", "borrower/poll"))
    lender.world.settle()
    assert tokens_sent(lender)[-2:] == ["alice-again", "alice-again+"]


def test_a_lender_cannot_become_a_borrower(scene):
    scene.subscribe({"auth": BEARER}, secrets={"token": "first"})
    put(scene, "borrower", secrets_from="tasks")
    put(scene, "other", secrets={"token": "second"})
    reply = put(scene, "tasks", secrets_from="other")
    assert (reply.status, reply.body["detail"]) == (409, "borrower takes its secrets from tasks")


@pytest.mark.parametrize("status", [400, 401])
def test_a_token_endpoint_that_wants_basic_gets_it(scene, status):
    refusal = Response(status, {"error": "invalid_client"})
    scene.world.serve("auth.test", lambda r: {"access_token": "a-token"} if "authorization" in r.headers else refusal)
    scene.subscribe({"auth": CLIENT}, secrets={"app": "the-secret"})
    assert scene.requests[0].headers["authorization"] == "Bearer a-token"


def test_a_key_that_is_a_url_is_fetched_only_from_the_lists_origin(scene):
    elsewhere = []
    scene.world.serve("elsewhere.test", elsewhere.append)
    listed = {"data": [{"url": f"{API}?id=1"}, {"url": "https://elsewhere.test/2"}]}
    scene.answer = lambda request: {"id": request.query["id"]} if request.query else listed
    connector = {"auth": BEARER, "primary_key": "url", "detail": {"url": "{{ key }}"}}
    scene.subscribe_to_list(connector, secrets={"token": "a-token"}, retry={"attempts": 1})
    [letter] = scene.world.call("GET", f"{PATH}/dead-letters")["items"]
    assert (scene.mirror, elsewhere) == ({"1": {"id": "1"}}, [])
    assert "the list's own scheme, host and port" in letter["error"]
