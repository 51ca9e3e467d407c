"""The kinto connector against a real Kinto."""

import os

import pytest
import requests

from tests.real.process import free_port, listening
from tests.real.proxy import Proxy

SETTINGS = """
[app:main]
use = egg:kinto
kinto.storage_backend = kinto.core.storage.memory
kinto.cache_backend = kinto.core.cache.memory
kinto.permission_backend = kinto.core.permission.memory
kinto.userid_hmac_secret = only for this test
kinto.paginate_by = 4
multiauth.policies = basicauth
[server:main]
use = egg:waitress#main
listen = 127.0.0.1:{port}
"""


@pytest.fixture
def kinto(tmp_path):
    if "KINTO" not in os.environ:
        pytest.skip("set KINTO to Kinto's `kinto` program, or run `make test-real`")
    port = free_port()
    settings = tmp_path / "kinto.ini"
    settings.write_text(SETTINGS.format(port=port))
    with listening([os.environ["KINTO"], "start", "--ini", settings], port) as url:
        yield url


def test_records_created_edited_and_deleted_during_a_walk_all_arrive(kinto, servers, subscribe, receiver):
    def call(method, path="", **data):
        url = f"{kinto}/v1/buckets/shop{path}"
        requests.request(method, url, json={"data": data}, auth=("ada", "s3cret"), timeout=60).raise_for_status()

    def change():
        call("PATCH", "/collections/orders/records/r1", paid=True)
        call("DELETE", "/collections/orders/records/r2")
        call("PUT", "/collections/orders/records/r10")

    call("PUT")
    call("PUT", "/collections/orders")
    for number in range(10):
        call("PUT", f"/collections/orders/records/r{number}")
    proxy = servers.enter_context(Proxy(kinto, {2: change}))
    config = {"base_url": proxy.url + "/v1", "bucket": "shop", "collection": "orders", "username": "ada"}
    subscribe("kinto", config=config, secrets={"password": "s3cret"}, destination=receiver.destination).catch_up()

    created = [("item.created", f"r{number}") for number in range(11)]
    assert sorted(receiver.changes()) == sorted([*created, ("item.updated", "r1"), ("item.deleted", "r2")])
