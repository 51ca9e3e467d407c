"""Hands one event to a webhook or to the operator's own Python."""

import importlib
import sys
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from pollhook.model import limits
from pollhook.model.event import Event
from pollhook.model.exact_json import dumps
from pollhook.model.handlers import HandlerFunction, Step, is_handler
from pollhook.model.http import Outgoing
from pollhook.model.setbacks import Failure
from pollhook.model.subscription import Handler, Webhook
from pollhook.outbound.client import Http
from pollhook.outbound.webhooks import signed_headers
from pollhook.rules.responses import retry_after
from pollhook.runtime import Runtime

Handlers = Callable[[], Mapping[str, HandlerFunction]]
"""Called at delivery, so that a module which cannot be imported fails its own subscriptions and no others."""


class Refusal(Failure):
    """A delivery failed."""

    def __init__(self, message: str, *, status: int | None = None, unreachable: bool = False, pause: float = 0) -> None:
        super().__init__(message)
        self.status, self.unreachable, self.pause = status, unreachable, pause


def post(http: Http, webhook: Webhook, secrets: tuple[str, ...], event_id: str, event: str, now: float) -> None:
    """Redirects are not followed, and the reply's body is never shown: a URL is no way to read other servers."""
    body = event.encode()
    outgoing = Outgoing("POST", webhook.url, signed_headers(event_id, body, secrets, now), body, webhook.timeout)
    try:
        reply = http.send(outgoing, keep=4096)
    except Failure as failure:
        raise Refusal(f"the destination could not be reached: {failure}", unreachable=True) from None
    if not reply.ok:
        pause = retry_after(reply, now) or 0
        raise Refusal(f"the destination answered HTTP {reply.status}", status=reply.status, pause=pause)


def call(handlers: Handlers, target: Handler, event: Event, step: Step, runtime: Runtime) -> str | None:
    """What the handler returned, as JSON text."""

    def run() -> str:
        if not (function := handlers().get(target.name)):
            raise LookupError(f"there is no handler {target.name}. The stack has: {', '.join(handlers()) or 'none'}")
        return result_text(function(event, step))

    task = runtime.start(run)
    runtime.join(task, target.timeout)
    if not task.done():
        raise Refusal(f"the handler did not return within {target.timeout}", unreachable=True)
    if isinstance(error := task.exception(), Exception | SystemExit):
        raise Refusal(f"the handler raised {type(error).__name__}: {error}") from error
    return None if task.result() == "null" else task.result()


def result_text(value: object) -> str:
    if len(encoded := dumps(value)) > limits.RESULT_BYTES:
        raise ValueError(f"a result is larger than {limits.RESULT_BYTES // 1024} kB")
    return encoded.decode()


@cache
def load_handlers(folder: Path) -> dict[str, HandlerFunction]:
    """The functions marked `@handler` in a folder's modules, by name."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    found: dict[str, HandlerFunction] = {}
    for file in sorted(folder.glob("[!_]*.py")):
        for function in filter(is_handler, vars(importlib.import_module(file.stem)).values()):
            if found.setdefault(function.__name__, function) is not function:
                raise ValueError(f"two handlers are named {function.__name__}")
    return found
