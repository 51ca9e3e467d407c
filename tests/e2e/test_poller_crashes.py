"""Whatever happens to a poller, nothing is missed and nothing is delivered twice."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from testkit.waiting import eventually

TASKS = 60
PAGE = 25  # Three batches of the queue's.
CREATED = [("item.created", str(key)) for key in range(1, TASKS + 1)]
UPDATED = [("item.updated", key) for _, key in CREATED]


@pytest.fixture(scope="module")
def stack(emulated):
    return emulated


@pytest.fixture
def api(task_api):
    return task_api(TASKS, page_size=PAGE)


@pytest.fixture
def frozen(api, subscribe, receiver, freeze_dir):
    """A subscription, and the process id of its poller, which is frozen while it queues a page."""

    def arm_at_the_second_page(request):
        if len(api.requests) == 2:
            (freeze_dir / "armed").touch()

    api.intercept = arm_at_the_second_page
    subscription = subscribe(api.connector(), destination=receiver.destination)
    eventually((freeze_dir / "frozen").exists, "a poller to freeze")
    poller = int((freeze_dir / "frozen").read_text())
    (freeze_dir / "frozen").unlink()
    receiver.wait_for(1)
    return subscription, poller


def finish_all_tasks(api):
    for key in api.tasks:
        api.save(key, status="done")


def id_of(subscription):
    stack = subscription.stack
    rows = stack.client("dynamodb").scan(TableName=stack.outputs["StateTableName"])["Items"]
    [identifier] = [row["id"] for row in rows if row.get("tenant") == {"S": subscription.tenant}]
    return identifier["S"]


def take_over(subscription):
    """Lets the lease run out, without the wait, and has another poller read to the end."""
    stack = subscription.stack
    stack.client("dynamodb").update_item(
        TableName=stack.outputs["StateTableName"],
        Key={"id": {"S": id_of(subscription)}},
        UpdateExpression="SET lease_until = :past",
        ExpressionAttributeValues={":past": {"N": "0"}},
    )
    subscription.post("/poll")
    subscription.catch_up()


def test_a_poller_killed_in_the_middle_of_a_page_loses_and_repeats_nothing(frozen, receiver):
    subscription, poller = frozen

    os.kill(poller, signal.SIGKILL)
    take_over(subscription)

    assert sorted(receiver.changes()) == sorted(CREATED)


def test_a_poller_that_wakes_after_losing_its_lease_cannot_undo_its_successors_work(frozen, api, receiver, stack):
    subscription, poller = frozen
    take_over(subscription)
    finish_all_tasks(api)
    subscription.catch_up()
    cursor = subscription.status()["cursor"]

    os.kill(poller, signal.SIGCONT)
    eventually(
        lambda: stack.logged("poller", tenant=subscription.tenant, message="lease lost"), "the poller to give up"
    )

    assert subscription.status()["cursor"] == cursor
    subscription.catch_up()
    assert sorted(receiver.changes()) == sorted(CREATED + UPDATED)


def test_pollers_that_start_at_once_lose_and_repeat_nothing(api, subscribe, receiver, stack):
    subscription = subscribe(api.connector(), destination=receiver.destination)
    subscription.catch_up()
    finish_all_tasks(api)
    identifier = id_of(subscription)
    api_may_answer = threading.Event()
    api.intercept = lambda request: api_may_answer.wait() and None
    api.requests.clear()

    with ThreadPoolExecutor(3) as threads:
        subscription.post("/poll")
        rivals = [threads.submit(stack.invoke, "poller", {"v": 1, "id": identifier, "tick": True}) for _ in range(3)]
        try:
            eventually(lambda: api.requests and sum(rival.done() for rival in rivals) >= 2, "the losers to leave")
        finally:
            api_may_answer.set()
    subscription.catch_up()

    assert [rival.result() for rival in rivals] == [None] * 3
    assert sorted(receiver.changes()) == sorted(CREATED + UPDATED)
