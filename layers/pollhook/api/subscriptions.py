"""The routes that create, edit, show and delete subscriptions."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import msgspec

from pollhook import lifecycle
from pollhook.api import checks, edits
from pollhook.api.calls import Call, Contended, merged_secrets, page_of, require_reset, tagged
from pollhook.api.contracts import SUBSCRIPTION, SUBSCRIPTIONS, Contract, Routes
from pollhook.api.gateway import Response
from pollhook.config.address import Address
from pollhook.config.connection import Secrets
from pollhook.config.field_paths import includes
from pollhook.config.setup import SavedSubscription, Setup
from pollhook.config.streams import stream_names
from pollhook.config.subscription import Subscription
from pollhook.config.validation import Invalid, parse, refuse
from pollhook.encoding.exact_json import Json, dumps
from pollhook.errors import Misconfigured
from pollhook.stack import Stack
from pollhook.state.status import status_of
from pollhook.state.subscription import State
from pollhook.state.timetable import alarm_times
from pollhook.store.messages import CLEANUP, Cleanup
from pollhook.store.setups import connector_of, subscription_of

routes = Routes()


@routes.add(
    "PUT",
    SUBSCRIPTION,
    Contract((200, 201), takes="Subscription", gives="ShownSubscription", options=("reset", "If-Match")),
)
def put_subscription(call: Call) -> Response:
    """Create or edit a subscription. A new one polls at once."""
    found = call.stack.find(call.path["tenant"], call.path["name"])
    return _save(call, edits.submitted(call, found[0].secret_names if found else ()), found)


@routes.add(
    "PATCH", SUBSCRIPTION, Contract(takes="MergePatch", gives="ShownSubscription", options=("reset", "If-Match"))
)
def patch_subscription(call: Call) -> Response:
    """Change some of a subscription's settings, and keep the others."""
    old, state = found = call.subscription()
    call.check_etag(old.etag)
    patch = edits.submitted_patch(call, old.secret_names)
    document = edits.patched({"connector": state.connector} | old.document, patch, old.secret_names)
    if "destination" in patch:
        headers = call.stack.connections.own_secrets(old).headers
        document["destination"] = edits.patched_destination(old.document["destination"], patch["destination"], headers)
    return _save(call, document, found)


def _save(call: Call, document: Json, found: tuple[SavedSubscription, State] | None) -> Response:
    """Stores a document in place of the subscription that was found. Raises Contended if that has changed since."""
    stack, tenant, name = call.stack, call.path["tenant"], call.path["name"]
    subscription = _with_connection(stack, tenant, parse(document, Subscription))
    refuse(checks.reference_errors(stack, tenant, name, subscription))
    old = found[0] if found else None
    call.check_etag(old.etag if old else None)
    address = old.address if old else Address(id=stack.runtime.new_id(), tenant=tenant, name=name)
    secrets = _secrets(stack, address, old, subscription)
    saved = SavedSubscription(
        address=address,
        document=_without_secrets(document),
        revision=old.revision + 1 if old else 1,
        resets=old.resets + call.flag("reset") if old else 0,
        widenings=old.widenings if old else 0,
        rereads=old.rereads if old else 0,
        sealed=stack.vault.seal(secrets, address.id),
        secret_names=tuple(sorted(secrets.named)),
        secrets_changed_at=_secrets_changed_at(stack, old, subscription, secrets),
    )
    try:
        setup = stack.setups.join(saved)
    except Misconfigured:  # Something that it names has been deleted since it was checked.
        raise Contended from None
    refuse(checks.setup_errors(stack, setup))
    if call.by_tenant:
        refuse(checks.operator_only_errors(setup))
    if not found:
        checks.check_room(stack, tenant, adding=1)
        return _shown_with_etag(stack, 201, saved, _create(stack, saved, setup))

    old, state = found
    if any(document.get(key) and not old.document.get(key) for key in ("secrets_from", "connection")):
        checks.check_secrets_unshared(stack, address)
    _require_reset(call, subscription_of(old), subscription)
    if (dumps(saved.document), secrets, saved.resets) == (
        dumps(old.document),
        stack.connections.own_secrets(old),
        old.resets,
    ):
        saved = old
    else:
        saved = _prepare_for_new_fields(stack, subscription_of(old), saved, setup)
        _claim_connection(stack, saved, setup)
        stack.states.begin_edit(address.id, saved.revision)
        if not stack.configs.save_subscription(saved, old):
            raise Contended
    return _shown_with_etag(stack, 200, saved, _apply(stack, state, old, saved, subscription))


def _prepare_for_new_fields(
    stack: Stack, old: Subscription, saved: SavedSubscription, setup: Setup
) -> SavedSubscription:
    """Asks for what an edit drops to be erased, and counts one that adds a field, so that the field gets recorded."""
    new = setup.subscription
    if not includes(new.fields, old.fields) or new.history != old.history:
        stack.states.ask_for_cleanup(saved.address.id, stack.runtime.now())
    if includes(old.fields, new.fields):
        return saved
    # Where the start is a position in a log, or some recent time, dropping the cursor could skip changes.
    can_reread = not any(each.is_change_log or each.effective_cursor.start.is_relative for each in setup.lineage)
    return saved.but(widenings=saved.widenings + 1, rereads=saved.rereads + can_reread)


def _with_connection(stack: Stack, tenant: str, written: Subscription) -> Subscription:
    """Adds what the subscription takes from its named connection. It may repeat the `connector`, as a GET shows it."""
    try:
        subscription, _ = stack.setups.completed(tenant, written)
    except Misconfigured as failure:
        raise Invalid("connection", str(failure)) from None
    if written.connector not in ("", subscription.connector):
        raise Invalid("connector", f"the connection is for {subscription.connector}. Leave this key out")
    return subscription


def _claim_connection(stack: Stack, saved: SavedSubscription, setup: Setup) -> None:
    if (row := setup.connection.row) and not stack.connections.named(row.saved.tenant).claim(row.saved, saved):
        raise Contended


def _secrets(stack: Stack, address: Address, old: SavedSubscription | None, subscription: Subscription) -> Secrets:
    """Lays the given secrets over the stored ones, but leaves out a refresh token that is spent or is the lender's."""
    stored, given = stack.connections.own_secrets(old) if old else Secrets(), subscription.secrets
    if old and given:
        grant = stack.connections.grants(address.id).read()
        spent = {name for name, secret in given.items() if secret and grant.has_spent(secret) and name in stored.named}
        given = {name: secret for name, secret in given.items() if name not in spent}
    if subscription.secrets_from and (connector := stack.configs.connector(subscription.connector)):
        lender = subscription.secrets_from
        given = stack.connections.without_lenders_token(
            address.tenant, lender, connector_of(connector, subscription.stream), given
        )
    return Secrets(
        named={} if subscription.connection else merged_secrets(stored.named, given),
        signing=subscription.destination.signing_secrets(stored.signing),
        headers=subscription.destination.extra_headers(stored.headers),
    )


def _secrets_changed_at(
    stack: Stack, old: SavedSubscription | None, subscription: Subscription, secrets: Secrets
) -> float:
    if old is None:
        return 0
    before = stack.connections.own_secrets(old).named, old.document.get("secrets_from"), old.document.get("connection")
    after = secrets.named, subscription.secrets_from, subscription.connection
    return old.secrets_changed_at if before == after else stack.runtime.now()


def _without_secrets(document: Json) -> Json:
    destination = {name: value for name, value in document["destination"].items() if name not in ("secret", "headers")}
    left_out = ("secrets", "connector") if document.get("connection") else ("secrets",)
    return {name: value for name, value in document.items() if name not in left_out} | {"destination": destination}


def _require_reset(call: Call, old: Subscription, new: Subscription) -> None:
    """Another named connection needs a reset, since it may be another account. A first one takes over the cursor."""
    with suppress(Misconfigured):
        old, _ = call.stack.setups.completed(call.path["tenant"], old)
    if old.connection and new.connection:
        require_reset(call, {"connection": old.connection}, {"connection": new.connection})
    require_reset(call, _cursor_settings(call.stack, old), _cursor_settings(call.stack, new))


def _cursor_settings(stack: Stack, subscription: Subscription) -> Json:
    connector = stack.configs.connector(subscription.connector)
    stream = subscription.stream or next(iter(stream_names(connector.document if connector else {})), None)
    return {"connector": subscription.connector, "stream": stream, "config": dumps(subscription.config)}


def _create(stack: Stack, saved: SavedSubscription, setup: Setup) -> State:
    """Creates a subscription and starts its first poll.

    The subscription's row is written last, so a failure leaves nothing that users can see or that can poll.
    """
    address, subscription, now = saved.address, setup.subscription, stack.runtime.now()
    if leftover := stack.configs.subscription(address.tenant, address.name):
        if stack.states.alive(leftover.address.id):
            raise Contended
        stack.configs.delete_subscription(leftover.address)
    state = State(
        **msgspec.structs.asdict(address), connector=subscription.connector, created_at=round(now), expected_at=now
    ).but(connection=subscription.connection, **alarm_times(subscription, now, now))
    state.progress.fit_to(has_parents=setup.connector.for_each is not None)
    state.progress.partition.poll.set_push_epoch(setup.push_epoch)
    stack.states.create(state)
    try:
        _claim_connection(stack, saved, setup)
        stack.start_ticks(state, subscription.schedule)
        if not stack.configs.save_subscription(saved, None):
            raise Contended
        checks.check_room(stack, address.tenant, adding=0)  # others may have taken the same room meanwhile
    except Exception:
        remove(stack, [address])
        raise
    stack.scheduler.now(state.id, large=True)  # A first read is the longest that most subscriptions ever make.
    return state


def _apply(
    stack: Stack, state: State, old: SavedSubscription, saved: SavedSubscription, subscription: Subscription
) -> State:
    """Makes the state and the schedule agree with an edited subscription.

    This is done for a repeated PUT too, so that repeating a PUT that failed half way mends it.
    """
    now = stack.runtime.now()
    if state.connection and state.connection != subscription.connection:
        stack.connections.named(state.tenant).drop_earlier_claim(state.connection, saved)
    times = alarm_times(subscription, state.progress.schedule.polled_at or state.created_at, now)
    if old.document.get("max_quiet") == saved.document.get("max_quiet") and subscription.max_quiet and state.quiet_at:
        del times["quiet_at"]
    state = stack.states.finish_edit(state.id, subscription.connector, subscription.connection, times) or state
    if state.destination.throttled_since and old.document["destination"] != saved.document["destination"]:
        state = stack.health.end_throttling(state.id) or state
    if state.cleanup_asked_at:
        stack.queue.send(state.address, Cleanup(), ordering_key=CLEANUP)
    until = subscription.schedule.until
    if state.paused == lifecycle.UNTIL and (until is None or until > now):
        lifecycle.unpause(stack, subscription, state)
        return state.but(paused=None)
    if not state.paused:
        stack.start_ticks(state, subscription.schedule)
        last_run = state.progress.schedule.last_run
        waiting = now < state.api_wait.until or (last_run and last_run.outcome == "waiting")
        in_trouble = state.progress.partition.poll.backoff or state.destination.suspended or waiting
        has_moved = old.document.get("connection") != subscription.connection
        if saved is not old and (
            in_trouble or has_moved or (saved.resets, saved.widenings) != (old.resets, old.widenings)
        ):
            lifecycle.send_command(stack, state, "poll")  # the edit may be the cure
        elif old.document["schedule"] != saved.document["schedule"]:
            stack.scheduler.now(state.id)  # to work out when it is next needed
    return state


@routes.add("GET", SUBSCRIPTION, Contract(gives="ShownSubscription"))
def get_subscription(call: Call) -> Response:
    """Show a subscription and its status."""
    saved, state = call.subscription()
    if not lifecycle.first_dead_letters(call.stack, state, 1):
        state = state.but(dead_letters=0)
    return _shown_with_etag(call.stack, 200, saved, state)


@routes.add("GET", SUBSCRIPTIONS, Contract(lists="ShownSubscription"))
def list_subscriptions(call: Call) -> Response:
    """List a tenant's subscriptions."""
    stack, limit = call.stack, call.limit
    rows = stack.configs.subscriptions(call.path["tenant"], call.after, limit + 1)

    def entries() -> Iterator[tuple[str, Json]]:
        while found := list(islice(rows, limit + 1)):
            states = stack.states.get_many([saved.address.id for saved in found])
            for saved in found:
                state = states.get(saved.address.id)
                yield saved.address.name, _shown(stack, saved, state) if state and state.deleted_at is None else None

    return page_of(entries(), limit)


@routes.add("DELETE", SUBSCRIPTION, Contract((204,), options=("If-Match",)))
def delete_subscription(call: Call) -> Response:
    """Delete a subscription. Deliveries stop within seconds, and its data is purged."""
    saved, _ = call.subscription()
    call.check_etag(saved.etag)
    checks.check_secrets_unshared(call.stack, saved.address)
    remove(call.stack, [saved.address])
    return Response(204)


def remove(stack: Stack, addresses: list[Address]) -> None:
    """Deletes subscriptions.

    A subscription is deleted once its state is marked. The watchdog finishes whatever is left undone after that.
    """

    def unlist(address: Address) -> None:
        stack.states.mark_deleted(address.id, stack.runtime.now())
        stack.configs.delete_subscription(address)
        stack.scheduler.cancel(address.id)

    stack.runtime.map(unlist, addresses)
    stack.scheduler.start_watchdog(purge=tuple(address.id for address in addresses))


def _shown_with_etag(stack: Stack, status: int, saved: SavedSubscription, state: State) -> Response:
    return tagged(status, _shown(stack, saved, state), saved.etag)


def _shown(stack: Stack, saved: SavedSubscription, state: State) -> Json:
    about = {"tenant": state.tenant, "name": state.name, "secrets": saved.secret_names}
    return {"connector": state.connector, **saved.document, **about, "status": status_of(state, stack.runtime.now())}
