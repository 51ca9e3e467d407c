"""Bookmarks and announces each story, and sends one digest for each poll."""

import os
from typing import Any

import requests

from pollhook import Event, Step, handler


@handler
def reading_list(event: Event, step: Step) -> str | None:
    if event.type == "batch.completed":
        _post("digests", event.data)
        return None
    title: str = event.data["item"]["title"]
    bookmark = step("bookmark", lambda: _post("bookmarks", {"story": event.data["key"], "title": title}))
    step("announce", lambda: _post("announcements", {"story": event.data["key"], "bookmark": bookmark["id"]}))
    return title  # The digest gets it, in `results`.


def _post(path: str, body: object) -> Any:
    reply = requests.post(f"{os.environ['POLLHOOK_APP_URL']}/{path}", json=body, timeout=20)
    reply.raise_for_status()
    return reply.json()
