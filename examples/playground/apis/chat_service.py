"""A chat service's `GET /messages?after=&hold=`, and its webhooks, which cannot be relied on."""

import hmac
import json
import time
from collections.abc import Callable
from typing import Any, Literal

from examples.playground.server import Clock, Server, reply
from pollhook_cli.local.http import Request, Response

SECRETS = {"token": "bot-token", "signing": "chat-signing-secret"}
_PAGE = 10

Fate = Literal["sent", "lost", "repeated", "swapped"]


class ChatService(Server):
    def __init__(self, now: Clock = time.time) -> None:
        super().__init__(now)
        self.messages: list[dict[str, Any]] = []
        self.holding = 0
        """How many requests are waiting for a message."""
        self.send_webhook: Callable[[bytes, dict[str, str]], object] = lambda body, headers: None
        self._overtaken: list[bytes] = []

    def post(self, text: str, webhook: Fate = "sent") -> None:
        """A webhook that is `swapped` comes after the next message's."""
        with self.lock:
            self.messages.append(message := {"id": len(self.messages) + 1, "text": text})
            self.lock.notify_all()
        body = json.dumps({"event": "message", "message": message}).encode()
        due = [body] * {"sent": 1, "repeated": 2}.get(webhook, 0) + self._overtaken
        self._overtaken = [body] if webhook == "swapped" else []
        for body in due:
            signature = hmac.digest(SECRETS["signing"].encode(), body, "sha256").hex()
            self.send_webhook(body, {"Content-Type": "application/json", "X-Signature": f"sha256={signature}"})

    def answer(self, request: Request) -> Response:
        if request.headers.get("authorization") != f"Bearer {SECRETS['token']}":
            return reply({"error": "unknown token"}, 401)
        after = int(request.query.get("after", 0))
        self.holding += 1
        self.lock.wait_for(lambda: len(self.messages) > after, int(request.query["hold"]))
        self.holding -= 1
        return reply({"messages": self.messages[after : after + _PAGE], "has_more": len(self.messages) > after + _PAGE})
