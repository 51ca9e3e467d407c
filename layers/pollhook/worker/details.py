"""The `detail` request for one item."""

from pollhook.aws.gates import SharedGate
from pollhook.aws.grants import Grants
from pollhook.model.messages import Attempts
from pollhook.model.request import Detail
from pollhook.model.setbacks import Failure, Wait
from pollhook.outbound.source import Source
from pollhook.rules import items, requests
from pollhook.worker.context import Context, Later


def fetch_detail(task: Context, detail: Detail, key: str) -> str | None:
    """The item as JSON text, or None if it is gone. Raises Later, and after the last attempt Failure."""
    name, began = f"{task.message_id}#detail", task.now()
    try:
        return _fetch(task, detail, key)
    except Wait as wait:
        # Many messages may wait for one slot. Spreading them out keeps each far from the queue's receive limit.
        spread = task.stack.runtime.random() * min(task.receives, 450) * 2
        raise Later(wait.until - task.now() + spread) from None
    except Failure as error:
        if task.now() - began >= detail.timeout:
            # An API that hangs would otherwise tie up every worker, and with them the other tenants' events.
            task.stack.states.raise_to(task.setup.address.id, "wait_until", task.now() + detail.timeout / 2)
        failed = task.work.attempts(name).failed + 1
        if failed >= task.setup.subscription.retry.attempts:
            raise Failure(f"the detail request failed: {error}") from None
        task.work.save_attempts(name, Attempts(failed=failed))
        raise Later(task.retry_delay(failed)) from None


def _fetch(task: Context, detail: Detail, key: str) -> str | None:
    stack, setup = task.stack, task.setup
    if not task.has_time(2 * detail.timeout):
        raise Later(0)
    source = Source(setup.connector, setup.values, task.http, stack.runtime, Grants.of(setup, stack.data, stack.vault))
    gate = SharedGate(stack, setup, lambda: task.state, urgent=False)
    try:
        answer = source.ask(requests.for_detail(setup.connector, detail, setup.values, key), gate, detail=True)
    except Wait:
        task.subscriber.forget()  # so that the batch's other messages see the wait
        raise
    reply = answer.reply
    if reply.status in (404, 410) or (detail.gone and detail.gone.holds(reply.view)):
        return None
    if answer.verdict.action != "accept":
        raise Failure(answer.verdict.cause)
    if (item := detail.item(reply.view)) is None:
        raise Failure(f"the item is not ready: {detail.item} is null")
    return items.within_limits(item).decode()
