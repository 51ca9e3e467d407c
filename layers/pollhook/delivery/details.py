"""The `detail` request for one item, made again until its answer can be believed."""

from http import HTTPStatus
from typing import NamedTuple

from pollhook.access import Disconnected, open_source
from pollhook.changes import detail_lag, items
from pollhook.changes.observation import Observation
from pollhook.changes.record import Record
from pollhook.config.field_paths import chosen_part
from pollhook.config.parent import split_key
from pollhook.config.request import Detail
from pollhook.delivery import mass_deletes
from pollhook.delivery.task import RetryLater, Task
from pollhook.encoding.exact_json import Json, loads
from pollhook.errors import Failure, Wait
from pollhook.rate_limiter import SharedRateLimiter
from pollhook.source import requests
from pollhook.store.parents import present_parent
from pollhook.store.work import Attempts
from pollhook.units import MINUTE

_LOOKS_AT_AN_OLDER_DETAIL = 4
_LOOKS_IN_A_SHARED_ORDER = 4
_LOOK_FOR_A_RECONNECT_EVERY = 30 * MINUTE
_NOT_FOUND = "the detail request failed: HTTP 404, although the list shows the item"


class Fetched(NamedTuple):
    """What the `detail` requests have found out about an item."""

    item: str | None
    """As JSON text, or None if the item is gone."""
    complete: bool = True
    """False if the listed state must not count as known, so that a later poll or sweep asks for its detail again."""


class _Gone(NamedTuple):
    for_certain: bool
    """False for a bare 404, which a mistyped URL or a lagging server gives too."""


def fetch_detail(task: Task, detail: Detail, observation: Observation, record: Record | None) -> Fetched:
    """Asks for an item's detail, and judges the answer. Raises RetryLater while attempts remain, and then Failure."""
    if observation.parent:  # It may have been renamed or deleted since the item was listed.
        if (parent := present_parent(task.stack.data, task.setup.address.id, observation.parent)) is None:
            # An answer could be from after the parent's return, and would then be followed by a false delete.
            return Fetched(None, complete=observation.kind == "suspect")
        task = task.under(parent)
    if observation.epoch != task.setup.stamp_epoch:  # It was listed before a reset, so these say nothing any more.
        observation = observation.but(stamp=None, version=None)
    attempts = task.work.attempts(_name(task)) if task.message.is_redelivery else Attempts()
    attempts = attempts.but(failed=attempts.failed + 1)
    is_last = (
        observation.repeat or task.message.is_expiring or attempts.failed >= task.setup.subscription.retry.attempts
    )
    try:
        answer = _request(task, detail, _own_key(task, observation))
        if not isinstance(answer, _Gone) and detail_lag.has_lower_version(task.setup.connector, observation, answer):
            raise Failure("its version is lower than the listed item's")
        fields = task.setup.subscription.fields
        item = None if isinstance(answer, _Gone) else items.within_limits(chosen_part(answer, fields)).decode()
    except Wait as wait:
        if task.message.is_expiring:
            raise Failure(f"the detail request has waited too long: {wait}") from None
        raise task.come_back_for(wait) from None
    except Failure as failure:
        if is_last:
            raise Failure(f"the detail request failed: {failure}") from None
        raise _retry(task, attempts.but(gone=0)) from None

    if isinstance(answer, _Gone):
        return _judge_absence(task, answer, observation, record, attempts.but(gone=attempts.gone + 1), is_last=is_last)
    if attempts.failed > 1 or (record and record.meta.incomplete):
        mass_deletes.found_again(task, observation.key_hash, record)
    if observation.repeat or not _seems_older(task, observation, record, answer):
        return Fetched(item)
    attempts = attempts.but(older=attempts.older + 1)
    if task.message.is_expiring or attempts.older >= (2 if is_last else _LOOKS_AT_AN_OLDER_DETAIL):
        return Fetched(item, complete=False)
    raise _retry(task, attempts.but(gone=0))


def _judge_absence(
    task: Task, gone: _Gone, observation: Observation, record: Record | None, attempts: Attempts, *, is_last: bool
) -> Fetched:
    """Believes that an item is gone only on a second look, and a bare 404 only once no attempt is left."""
    is_confirmed = gone.for_certain or attempts.gone >= 2
    if observation.kind == "suspect":
        if observation.may_have_shifted and not (is_confirmed or task.message.is_expiring):
            raise _retry(task, attempts)
        return Fetched(None)  # This was the second look, and the guard on mass deletes has had its say.
    if observation.delete_released:
        return Fetched(None, complete=gone.for_certain)
    connector, is_live = task.setup.connector, record is not None and record.meta.live
    # A stored detail that is ahead of this listing may be ahead of the list's later word too.
    outrun = record and detail_lag.precedes_stored_detail(connector, record, loads(observation.item or "null"))
    may_step_aside = attempts.gone >= 2 or not outrun
    # The worker cannot tell here whether the sweep's pages could shift, so it assumes that they could.
    if may_step_aside and mass_deletes.list_has_dropped(task, observation, or_missed=is_confirmed):
        return Fetched(None, complete=False)
    if is_live:
        mass_deletes.count_as_vanished(task, observation.key_hash)
    is_convinced = (attempts.gone >= 2 or observation.repeat) and (gone.for_certain or is_last)
    if not (is_convinced or task.message.is_expiring):
        holds_up_all = task.setup.subscription.ordering == "subscription" and attempts.gone >= _LOOKS_IN_A_SHARED_ORDER
        if holds_up_all and connector.shows_deletes:  # It can step aside, since the list will tell if it is gone.
            raise Failure(_NOT_FOUND)
        if not is_live:
            mass_deletes.leave_to_sweeps(task, observation)
        raise _retry(task, attempts)
    if is_live and attempts.gone >= 2:
        mass_deletes.allow_delete(task, observation.key_hash)
    elif is_live or not gone.for_certain:
        raise Failure(_NOT_FOUND)
    return Fetched(None, complete=gone.for_certain)


def _seems_older(task: Task, observation: Observation, record: Record | None, detail: Json) -> bool:
    if record and detail_lag.precedes_stored_detail(task.setup.connector, record, detail):
        return True
    if observation.item is None:
        return False
    before = record.contents.listed if record and record.meta.live else None
    return detail_lag.seems_older(
        task.setup.connector, observation, detail, loads(observation.item), loads(before or "null")
    )


def _retry(task: Task, attempts: Attempts) -> RetryLater:
    task.work.save_attempts(_name(task), attempts)
    return RetryLater(task.retry_delay(attempts.failed))


def _own_key(task: Task, observation: Observation) -> str:
    key = observation.key or ""
    return split_key(key, task.setup.connector.primary_key)[1] if observation.parent else key


def _name(task: Task) -> str:
    return f"{task.message.id}#detail"


def _request(task: Task, detail: Detail, key: str) -> Json | _Gone:
    """Makes one request, and gives the item. Raises Failure or Wait."""
    stack, setup, began = task.stack, task.setup, task.now()
    if not task.has_time(2 * detail.timeout):
        raise RetryLater(0)
    source = open_source(stack, task.http, setup)
    gate = SharedRateLimiter(stack, setup, lambda: task.state, "detail")
    try:
        reply, verdict = source.ask(requests.for_detail(setup.connector, detail, setup.values, key), gate, detail=True)
    except Wait:
        task.cached.forget()  # so that the batch's other messages see the wait
        raise
    except Disconnected as failure:  # It would be a dead letter before the user has had time to connect again.
        raise Wait(task.now() + _LOOK_FOR_A_RECONNECT_EVERY, str(failure), reason="unauthorized") from None
    except Failure:
        if task.now() - began >= detail.timeout:
            # An API that hangs would otherwise tie up every worker, and with them the other tenants' events.
            stack.states.hold_requests(setup.address.id, task.now() + detail.timeout / 2, began)
        raise
    for_certain = reply.status == HTTPStatus.GONE or bool(detail.gone and detail.gone.holds(reply.view))
    if for_certain or reply.status == HTTPStatus.NOT_FOUND:
        return _Gone(for_certain)
    if verdict.action != "accept":
        raise Failure(verdict.cause)
    if (item := detail.item(reply.view)) is None:
        raise Failure(f"the item is not ready: {detail.item} is null")
    return item
