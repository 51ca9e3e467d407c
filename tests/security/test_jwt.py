"""The template's JWT route, behind the emulator's authoriser, with an issuer on loopback."""

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

MINE = "/v1/me/subscriptions"


@pytest.fixture(scope="module")
def stack(emulated):
    return emulated


def test_a_token_manages_the_tenant_in_the_stacks_claim_and_no_other(stack, issuer, json_server):
    api = json_server(lambda request: [])
    stack.call("PUT", "/v1/connectors/api", {"request": {"url": api.url}, "items": "body", "primary_key": "id"})
    settings = {"connector": "api", "schedule": {"every": "12h"}, "destination": {"type": "none"}}
    acme, other = issuer.headers(org="acme"), issuer.headers(org="other", sub="acme")

    assert stack.call("PUT", f"{MINE}/main", settings, headers=acme)["tenant"] == "acme"
    assert stack.call("GET", MINE, headers=other)["items"] == []
    assert stack.request("DELETE", f"{MINE}/main", headers=other).status_code == 404
    for path in ("/v1/me/connectors", "/v1/me/..%2Ftenants%2Facme%2Fsubscriptions"):
        assert stack.request("GET", path, headers=other).status_code == 404
    assert [entry["name"] for entry in stack.call("GET", MINE, headers=acme)["items"]] == ["main"]


def test_a_token_that_is_missing_forged_expired_or_for_another_audience_is_refused(stack, issuer):
    flaws = [{"key": rsa.generate_private_key(65537, 2048)}, {"exp": 1}, {"aud": "another"}, {"iss": issuer.url + "/x"}]

    for headers in [{}, *(issuer.headers(org="acme", **flaw) for flaw in flaws)]:
        assert stack.request("GET", MINE, headers=headers).status_code == 401


def test_a_token_without_the_claim_is_refused(stack, issuer):
    assert stack.request("GET", MINE, headers=issuer.headers()).status_code == 403
