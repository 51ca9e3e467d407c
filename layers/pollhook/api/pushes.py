"""Takes in an API's own webhooks, called pushes, and turns each into observations or a poll.

A push only makes a change known sooner. Polling repairs whatever a push misses or gets wrong.
"""

import base64
import hmac
import re

from pollhook import lifecycle, limits
from pollhook.api.calls import Call
from pollhook.api.contracts import ACCEPTS, Routes
from pollhook.api.gateway import Problem, Response
from pollhook.changes.items import observe
from pollhook.changes.narrowing import as_chosen
from pollhook.changes.observation import microseconds
from pollhook.config.connector import HmacSha256, Push
from pollhook.config.placeholders import Unfillable, fill_text
from pollhook.config.sections import NAME
from pollhook.config.setup import Setup
from pollhook.encoding.exact_json import Json, as_text
from pollhook.errors import Failure
from pollhook.source.formats.json import JSON
from pollhook.source.http import signatures
from pollhook.source.http.messages import Reply
from pollhook.stack import Stack
from pollhook.state.subscription import State
from pollhook.store.messages import Observed

routes = Routes()


@routes.add("POST", "/v1/push/{tenant}/{name}", ACCEPTS)
def take_push(call: Call) -> Response:
    """Take in an API's own webhook. It is checked by its signature alone, as the connector's `push` says."""
    stack, headers, body = call.stack, dict(call.headers), call.body
    found = _find(stack, call.path["tenant"], call.path["name"])
    push = found and found[1].connector.push
    if not (found and push and _is_signed(push, found[1], headers, body, stack.runtime.now())):
        raise refusal()
    state, setup = found
    view = JSON.with_body(Reply(200, headers, body)).view
    if push.challenge and (challenge := push.challenge(view)) is not None:
        return Response(200, as_text(challenge).encode(errors="replace"), {"Content-Type": "text/plain; charset=utf-8"})
    listed = push.items(view) if push.items else None
    items = [item for item in (listed if isinstance(listed, list) else [listed]) if item is not None]
    if not (state.paused or state.destination.parking_is_full):
        is_usable = 0 < len(items) <= limits.ITEMS_PER_PUSH and _expects_pushes(state, setup)
        if is_usable and _has_room(stack, state, len(items)):
            _enqueue(stack, setup, items)
        else:
            lifecycle.send_command(stack, state, "poll")
    return Response(202, {})


def refusal() -> Problem:
    """Returns the one reply to every refused push, so that a stranger cannot learn which subscriptions exist."""
    return Problem(401, "the signature does not match")


def _find(stack: Stack, tenant: str, name: str) -> tuple[State, Setup] | None:
    if not (re.fullmatch(NAME, tenant) and re.fullmatch(NAME, name) and (found := stack.find(tenant, name))):
        return None
    saved, state = found
    try:
        return state, stack.setups.join(saved)
    except Failure:
        return None


def _is_signed(push: Push, setup: Setup, headers: dict[str, str], body: bytes, now: float) -> bool:
    scheme = push.verify
    try:
        secret = fill_text(scheme.secret, setup.values)
    except Unfillable:
        return False
    if not isinstance(scheme, HmacSha256):
        return signatures.is_signed(headers, body, secret, now)
    mac, offered = hmac.digest(secret.encode(), body, "sha256"), headers.get(scheme.header.lower(), "")
    signature = offered.removeprefix(scheme.prefix)
    given, expected = (
        (signature.lower(), mac.hex()) if scheme.encoding == "hex" else (signature, base64.b64encode(mac).decode())
    )
    return bool(secret) and offered.startswith(scheme.prefix) and hmac.compare_digest(given.encode(), expected.encode())


def _expects_pushes(state: State, setup: Setup) -> bool:
    """Whether the poller knows that records may be ahead of its cursor.

    After an edit has added `push.items`, it learns that in its next run. Until then it would not reread after a reset.
    """
    return not setup.connector.cursor or state.progress.partition.poll.push_epoch is not None


def _has_room(stack: Stack, state: State, items: int) -> bool:
    """Whether the items may go straight into the queue. If not, a poll finds them, at the pace of their deliveries."""
    return not stack.queue.is_shared or stack.queue_pressures.claim_pushed(state, items, stack.runtime.now())


def _enqueue(stack: Stack, setup: Setup, items: list[Json]) -> None:
    """Enqueues every item, even repeats of a key: a push need not list them in order, so their versions decide."""
    now = stack.runtime.now()
    observations = (as_chosen(setup, observe(setup.connector, item, microseconds(now), pushed=True)) for item in items)
    messages = [Observed(observation=o.but(id=stack.runtime.new_id(), epoch=setup.stamp_epoch)) for o in observations]
    stack.queue.send_for_items(setup, messages)
    if (max_quiet := setup.subscription.max_quiet) is not None:
        stack.states.postpone_quiet_alarm(setup.address.id, now + max_quiet)
