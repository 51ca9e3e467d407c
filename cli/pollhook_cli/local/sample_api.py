"""A small task tracker with a list endpoint and no webhooks."""

import json
import threading
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from pollhook_cli.local.http import Request, Response

Task = dict[str, Any]


class SampleApi:
    """`GET /tasks?updated_since=` lists tasks in the order of their last change, in keyset pages."""

    def __init__(self, page_size: int = 10) -> None:
        self.tasks: dict[int, Task] = {}
        self.page_size = page_size
        self._lock = threading.Lock()

    def save(self, key: int, at: datetime | None = None, **fields: object) -> Task:
        """Create or edit a task. `deleted=True` makes it a tombstone."""
        with self._lock:
            stamp = (at or datetime.now(UTC)).isoformat(timespec="microseconds")
            self.tasks[key] = {**self.tasks.get(key, {"id": key, "status": "open"}), **fields, "updated_at": stamp}
            return self.tasks[key]

    def page(self, request: Request) -> Response:
        since = datetime.fromisoformat(request.query.get("updated_since", "1970-01-01T00:00Z"))
        after = request.query.get("after", "")
        with self._lock:
            changed = [task for task in self.tasks.values() if datetime.fromisoformat(task["updated_at"]) >= since]
        remaining = sorted((task for task in changed if _position(task) > after), key=_position)
        shown, next_page = remaining[: self.page_size], None
        if len(shown) < len(remaining):
            next_page = "/tasks?" + urlencode(request.query | {"after": _position(shown[-1])})
        body = json.dumps({"tasks": shown, "next": next_page})
        return Response(body=body.encode(), headers={"Content-Type": "application/json"})


def sample_connector(url: str) -> dict[str, Any]:
    return {
        "request": {"url": f"{url}/tasks", "params": {"updated_since": "{{ cursor }}"}},
        "items": "body.tasks",
        "primary_key": "id",
        "cursor": {"type": "timestamp", "field": "updated_at", "order": "ascending"},
        "pagination": {"type": "url", "next": "body.next"},
        "tombstone": "deleted",
    }


def _position(task: Task) -> str:
    return f"{task['updated_at']} {task['id']:012}"
