"""A connection's user, its subscriptions' runs and the API's callers meet each other, and crash, at every call."""

from itertools import count

import pytest

from pollhook.units import HOUR
from testkit.world import Fault, Response
from tests.support.connected import new_crm
from tests.support.oauth_provider import CONNECTION
from tests.support.simulated import PASS, PATH

CRASHES = (Fault.CRASH_BEFORE, Fault.CRASH_AFTER)
THREE_LISTS = {"for_each": {"values": ["a", "b", "c"], "with": {"name": "@"}}}


def strike(crm, number, fault, *, function=None):
    """Has the call of that number from now on meet the fault. Gives a list that then holds that call.

    For a crash, reads of tables are not counted, since a crash there adds no case.
    """
    numbers, struck = count(), []

    def faults(call):
        if fault in CRASHES and call.reads_a_table:
            return None
        if function in (None, call.function) and next(numbers) == number:
            struck.append(call)
            return fault
        return None

    crm.world.wire.faults = faults
    return struck


def insist(crm, method, path, body=None):
    while (reply := crm.world.request(method, path, body)).status >= 500:
        pass
    return reply


def consent_until_active(crm):
    """The user tries again only while the connection is not active, so a callback that died late is not repeated."""
    for _ in range(3):
        if insist(crm, "GET", CONNECTION).body["status"]["state"] != "active":
            url = insist(crm, "POST", f"{CONNECTION}/authorize").body["url"]
            crm.world.request("GET", crm.provider.consent_at(url, "ada"))


@pytest.mark.parametrize("fault", [*CRASHES, Fault.REPEATED])
def test_a_fault_at_any_call_of_connecting_revoking_and_reconnecting_loses_and_repeats_nothing(fault):
    for number in count():
        with new_crm() as crm:
            world = crm.world
            crm.fill(1)
            crm.define()
            struck = strike(crm, number, fault)
            insist(crm, "PUT", CONNECTION, {"connector": "tasks"})
            destination = {"type": "webhook", "url": "https://hooks.test/", "secret": "whsec_" + "A" * 32}
            settings = {"schedule": {"every": "30d"}, "start": "beginning", "destination": destination}
            insist(crm, "PUT", PATH, {"connection": "crm"} | settings)
            world.run(10)
            consent_until_active(crm)
            assert world.run(2 * PASS, until=lambda: crm.events), struck
            crm.provider.revoke()
            insist(crm, "POST", f"{PATH}/poll")
            assert world.run(2 * PASS, until=lambda: is_refused(crm)), struck
            world.run(10)
            crm.save(2)
            consent_until_active(crm)
            world.run(2 * PASS, until=lambda: len(crm.mirror) == 2)
            world.settle()
            world.wire.faults = lambda call: None
            if not struck:
                break

            assert crm.status["state"] == crm.connection["state"] == "active", struck
            assert len({event["id"] for event in crm.events}) == len(crm.mirror) == 2, struck
            assert len(crm.events) == 2 or struck[0].function == "worker", struck
            assert not world.errors
    assert number > (40 if fault in CRASHES else 80)


def is_refused(crm):
    return crm.world.stack.connections.named("acme").get("crm").refusal


@pytest.mark.parametrize("fault", [Fault.STALL_BEFORE, Fault.STALL_AFTER])
@pytest.mark.parametrize("trouble", ["expire_access_tokens", "revoke"])
def test_a_run_that_stalls_across_a_reconnect_harms_neither_the_new_grant_nor_the_state(trouble, fault):
    for number in count():
        with new_crm(watchdog=False) as crm:
            crm.start(schedule={"every": "30d"})
            getattr(crm.provider, trouble)()
            crm.world.wire.stall = lambda call: 5
            struck = strike(crm, number, fault, function="poller")
            crm.send_command("poll")
            if not crm.world.run(10, until=lambda: struck):  # noqa: B023
                break
            crm.world.run(1)
            crm.save(1)

            assert crm.provider.connect("bob", "?reset=true") is None
            crm.world.settle()

            assert crm.connection["state"] == crm.status["state"] == "active", struck
            assert crm.item_changes() == ["created 1"], struck
            crm.provider.expire_access_tokens()
            crm.poll()
            assert crm.provider.user_of(crm.requests[-1]) == "bob" and not crm.world.errors, struck
    assert number > 8


@pytest.mark.parametrize("fault", [Fault.STALL_BEFORE, Fault.STALL_AFTER])
def test_a_run_that_stalls_past_its_lock_does_not_cost_the_user_the_grant(fault):
    """Its sibling then tries the refresh token that the stalled run has spent, and is refused."""
    for number in count():
        with new_crm() as crm:
            crm.start(schedule={"every": "30d"})
            crm.add_sibling(schedule={"every": "30d"})
            crm.provider.expire_access_tokens()
            crm.world.wire.stall = lambda call: 100
            struck = strike(crm, number, fault, function="poller")
            crm.send_command("poll")
            if not crm.world.run(10, until=lambda: struck):  # noqa: B023
                break
            crm.world.run(50)

            crm.world.call("POST", PATH.replace("/tasks", "/sibling/poll"))
            crm.world.run(2 * PASS)

            assert crm.connection["state"] == crm.status["state"] == crm.status_of("sibling")["state"] == "active", (
                struck
            )
    assert number > 8


def test_a_stalled_renewal_costs_no_grant_although_another_thread_of_its_run_has_read_the_next(crm):
    crm.start(THREE_LISTS, schedule={"every": "30d"})
    crm.add_sibling(schedule={"every": "30d"})
    crm.provider.expire_access_tokens()
    crm.world.wire.stall = lambda call: 100
    crm.inject_fault(Fault.STALL_BEFORE, "poller", "provider.test")
    crm.send_command("poll")
    crm.world.run(60)

    crm.world.call("POST", PATH.replace("/tasks", "/sibling/poll"))
    crm.world.run(2 * PASS)

    assert crm.connection["state"] == crm.status["state"] == "active"
    assert "unauthorized" not in crm.reasons()


def test_a_new_token_that_runs_out_during_a_stall_costs_no_grant(crm):
    crm.start(schedule={"every": "30d"})
    crm.provider.expire_access_tokens()
    crm.provider.lifetime, crm.world.wire.stall = 20, lambda call: 30

    def stall_after_the_renewal(request):
        crm.provider.intercept = lambda request: None
        crm.inject_fault(Fault.STALL_BEFORE, "poller", "api.test")
        crm.world.kernel.after(25, crm.provider.expire_access_tokens)

    crm.provider.intercept = stall_after_the_renewal
    crm.send_command("poll")
    crm.world.run(PASS)

    assert crm.connection["state"] == crm.status["state"] == "active"


def test_a_stalled_runs_repeated_save_does_not_undo_a_later_renewal(crm):
    crm.start(schedule={"every": "30d"})
    crm.add_sibling(schedule={"every": "30d"})
    crm.provider.expire_access_tokens()
    crm.provider.lifetime, crm.world.wire.stall = 20, lambda call: 100
    faults = {"provider.test": Fault.STALL_AFTER, "sealed": Fault.REPEATED}
    crm.world.wire.faults = lambda call: faults.pop(
        "sealed" if call.operation == "update_item" and "sealed" in str(call.request) else call.operation, None
    )
    crm.send_command("poll")
    crm.world.run(101)
    assert not faults  # The write has been made once, and its repeat is seconds away.

    for _ in range(2):
        crm.world.call("POST", PATH.replace("/tasks", "/sibling/poll"))
        crm.world.run(PASS)

    assert crm.connection["state"] == crm.status_of("sibling")["state"] == "active"


def test_a_slow_renewal_does_not_push_the_parents_requests_into_the_next_window(crm):
    crm.start(THREE_LISTS | {"rate_limit": {"requests": 3, "per": "20s"}}, schedule={"every": "30d"})
    crm.world.run(HOUR)
    crm.provider.intercept = lambda request: crm.world.sleep(5)
    for _ in range(2):
        crm.send_command("poll")
        crm.world.run(22)
    crm.world.run(PASS)

    sent = [call.at for call in crm.world.calls if call.operation == "api.test"]
    assert len(sent) == 9
    assert all(later - earlier >= 20 for earlier, later in zip(sent, sent[3:], strict=False))


def test_parents_that_need_no_request_do_not_make_an_unauthorized_subscription_look_active(crm):
    crm.start(THREE_LISTS, schedule={"every": "1m"})
    crm.provider.revoke()
    crm.world.run(3 * HOUR)

    assert crm.state_changes() == ["failing"]


@pytest.mark.parametrize("is_edit", [False, True])
@pytest.mark.parametrize("slow", ["PUT", "DELETE"])
def test_a_delete_beside_a_subscriptions_put_never_leaves_it_without_its_connection(slow, is_edit):
    outcomes = set()
    for number in count():
        with new_crm(watchdog=False) as crm:
            crm.define()
            crm.put_connection()
            settings = {"connection": "crm", "schedule": {"every": "30d"}, "destination": {"type": "none"}}
            if is_edit:
                crm.world.call("PUT", f"{CONNECTION}2", {"connector": "tasks"})
                crm.world.call("PUT", PATH, settings | {"connection": "crm2"})
                crm.world.settle()
            requests, statuses = {"PUT": (f"{PATH}?reset=true", settings), "DELETE": (CONNECTION,)}, {}

            def send(method, crm=crm, requests=requests, statuses=statuses):
                statuses[method] = crm.world.request(method, *requests[method]).status

            crm.world.wire.stall = lambda call: 5
            struck = strike(crm, number, Fault.STALL_BEFORE, function="api")
            crm.world.after(0, lambda send=send: send(slow))
            if not crm.world.run(4, until=lambda: struck):  # noqa: B023
                break
            send("DELETE" if slow == "PUT" else "PUT")
            crm.world.run(10)
            outcomes.add((statuses["PUT"] < 300, statuses["DELETE"]))
            assert not crm.world.errors

    assert outcomes == {(True, 409), (False, 204)}


def test_the_lag_counts_from_a_reconnect_whose_callback_died_before_it_started_a_run():
    with new_crm() as crm:
        world = crm.world
        crm.start(schedule={"every": "10m"}, max_lag="30m")
        crm.provider.revoke()
        world.run(12 * PASS + 10)
        assert is_refused(crm)
        crm.answer = lambda request: Response(500)
        world.wire.faults = lambda call: Fault.CRASH_BEFORE if call.operation == "invoke" else None
        consent_until_active(crm)
        reconnected_at = world.now
        world.wire.faults = lambda call: None

        assert world.run(12 * PASS, until=lambda: world.metrics[-1]["Overdue"])
        assert 1800 - 1 < world.metrics[-1]["at"] - reconnected_at <= 1800 + PASS
        [state], _ = world.stack.states.scan(None, segment=0, segments=1, limit=10)
        assert state.overdue_at == pytest.approx(reconnected_at + 1800, abs=2, rel=0)
