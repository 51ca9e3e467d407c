"""The kinto connector against a real Kinto."""

from tests.real.proxy import Proxy
from tests.support.kinto import running_kinto


def test_records_created_edited_and_deleted_during_a_walk_all_arrive(tmp_path, servers, subscribe, receiver):
    kinto = servers.enter_context(running_kinto(tmp_path))
    for number in range(6):
        kinto.save(f"r{number}")

    def change():
        kinto.save("r0", done=True)
        kinto.delete("r1")
        kinto.save("r6")

    proxy = servers.enter_context(Proxy(kinto.config["base_url"], {2: change}))
    config = kinto.config | {"base_url": proxy.url}
    subscribe("kinto", config=config, secrets=kinto.secrets, destination=receiver.destination).catch_up()

    created = [("item.created", f"r{number}") for number in range(7)]
    assert sorted(receiver.changes()) == sorted([*created, ("item.updated", "r0"), ("item.deleted", "r1")])
