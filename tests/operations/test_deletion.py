"""What is deleted, or was never wholly created, leaves no row, object or schedule."""

import random

import pytest

from tests.integration.scene import PATH
from tests.operations.fleet import MINUTE, PASS
from tests.simulation.world import Fault

PURGED = 7 * MINUTE + PASS
LARGE = random.Random(0).randbytes(150_000).hex()


def subscribe_with_every_kind_of_data(fleet):
    fleet.fill(15)
    fleet.save(1, text=LARGE)
    fleet.refuse(422, "1")
    fleet.subscribe(
        {"sweeps": [{"every": "1d"}], "rate_limit": {"requests": 100, "per": "1m"}},
        events=["*"],
        retry={"attempts": 2},
    )
    fleet.ask("sweep")


def test_a_deleted_subscription_is_gone_at_once_and_then_purged(fleet):
    subscribe_with_every_kind_of_data(fleet)
    identifier = fleet.id
    before = " ".join(fleet.stored())
    assert all(kind in before for kind in ("#records", "#letters", "#work", "#batches", "kept/", "transit/"))

    fleet.world.call("DELETE", PATH)

    assert fleet.world.request("GET", PATH).status == 404
    assert fleet.listed("/v1/subscriptions") == []
    fleet.world.run(PURGED)
    assert [key for key in fleet.stored() if identifier in key] == []


def test_deleting_a_tenant_leaves_nothing_of_it_and_all_of_another(fleet):
    subscribe_with_every_kind_of_data(fleet)
    own = fleet.stored()
    fleet.add("acme-west", "tasks")
    fleet.world.settle()
    others = fleet.stored() - own
    fleet.add("acme", "borrower", secrets_from="tasks")

    fleet.world.call("DELETE", "/v1/tenants/acme")
    fleet.world.run(PURGED)

    assert fleet.stored() == others


def test_deliveries_stop_within_seconds_and_what_a_running_backfill_writes_is_purged_too(fleet):
    fleet.subscribe()
    fleet.fill(400)
    fleet.accept = lambda event: fleet.world.sleep(0.5)
    fleet.world.call("POST", f"{PATH}/poll")
    fleet.world.run(until=lambda: fleet.events)

    fleet.world.call("DELETE", PATH)
    fleet.world.run(3)
    delivered = len(fleet.events)
    fleet.world.run(PURGED)

    assert len(fleet.events) == delivered < 400
    assert (fleet.stored(), len(fleet.world.queue)) == (set(), 0)


def test_the_name_is_free_at_once_and_the_old_purge_spares_its_new_owner(fleet):
    fleet.fill(2)
    fleet.subscribe()

    fleet.world.call("DELETE", PATH)
    fleet.subscribe()
    fleet.world.run(PURGED)

    assert sorted(fleet.changes()) == ["created 1", "created 1", "created 2", "created 2"]
    assert len({event["id"] for event in fleet.events}) == 4
    assert len(fleet.listed(f"{PATH}/records")) == 2


def test_a_purge_too_large_for_one_invocation_is_finished_by_the_passes_without_holding_them_up(fleet):
    fleet.subscribe()
    world = fleet.world
    world.stack.data.table.write_many(put=[{"pk": f"{fleet.id}#records", "sk": str(number)} for number in range(8000)])
    world.wire.latency = lambda call: 15 if call.operation == "batch_write_item" else 0.01

    world.call("DELETE", PATH)
    world.run(PASS)
    assert 0 < len(fleet.stored()) < 8000
    world.run(5 * PASS)

    assert fleet.stored() == set()
    assert len(world.metrics) >= 7


def calls_of(fleet, action):
    """The numbers of the calls to AWS that the API function makes for it."""
    first = len(fleet.world.calls)
    action()
    return [call.number for call in fleet.world.calls[first:] if call.function == "api"]


def meet(fleet, number, fault):
    fleet.world.wire.faults = lambda call: fault if call.number == number else None


@pytest.mark.parametrize("fault", [Fault.REFUSED, Fault.REPLY_LOST, Fault.CRASH_AFTER])
def test_a_creation_that_fails_at_any_step_leaves_a_working_subscription_or_nothing(new_fleet, fault):
    def prepared():
        fleet = new_fleet()
        fleet.subscribe()
        fleet.save(1)
        return fleet

    rehearsal, found = prepared(), set()
    for number in calls_of(rehearsal, lambda: rehearsal.add("globex", "tasks")):
        fleet = prepared()
        before = fleet.stored()
        meet(fleet, number, fault)

        assert fleet.try_to_add("globex", "tasks").status == 500
        fleet.world.run(3 * MINUTE + PASS + PURGED)

        records = fleet.world.request("GET", "/v1/tenants/globex/subscriptions/tasks/records")
        found.add(records.status)
        assert fleet.stored() == before if records.status == 404 else len(records.body["items"]) == 1
    assert found == {200, 404}


@pytest.mark.parametrize("fault", [Fault.REFUSED, Fault.CRASH_AFTER])
def test_a_deletion_that_fails_at_any_step_leaves_the_subscription_whole_or_nothing(new_fleet, fault):
    def prepared():
        fleet = new_fleet()
        fleet.fill(2)
        fleet.subscribe()
        return fleet

    rehearsal, found = prepared(), set()
    for number in calls_of(rehearsal, lambda: rehearsal.world.call("DELETE", PATH)):
        fleet = prepared()
        before = fleet.stored()
        meet(fleet, number, fault)

        assert fleet.world.request("DELETE", PATH).status == 500
        fleet.world.run(PURGED)

        found.add(status := fleet.world.request("GET", PATH).status)
        assert fleet.stored() == (set() if status == 404 else before)
    assert found == {200, 404}


def test_a_connector_cannot_be_deleted_while_it_is_in_use(fleet):
    fleet.subscribe()

    refusal = fleet.world.request("DELETE", "/v1/connectors/tasks")
    fleet.world.call("DELETE", PATH)

    assert (refusal.status, "acme/tasks" in refusal.body["detail"]) == (409, True)
    assert fleet.world.request("DELETE", "/v1/connectors/tasks").status == 204
