"""The part of an app that keeps a mirror of each user's notes. Each user is a tenant, with one subscription."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests
import yaml

_SUBSCRIPTION = yaml.safe_load(Path(__file__).with_name("subscription.yaml").read_bytes())


class Mirrors:
    def __init__(self, api_url: str, session: requests.Session) -> None:
        """For a deployed stack, the session must sign its requests with IAM."""
        self._api_url, self._session = api_url, session

    def connect(self, user: str, key: str) -> None:
        """Starts a user's mirror, or gives it a new key."""
        self._call("PUT", user, json=_SUBSCRIPTION | {"secrets": {"key": key}})

    def refresh(self, user: str) -> None:
        """For a user who does not want to wait for the next poll."""
        self._call("POST", user, "/poll")

    def notes(self, user: str) -> Iterator[Any]:
        after = None
        while True:
            page = self._call("GET", user, "/records", params={"after": after})
            yield from (record["item"] for record in page["items"])
            if not (after := page["next"]):
                return

    def banner(self, user: str) -> str:
        """What to show above the user's notes."""
        status = self._call("GET", user)["status"]
        if status["state"] != "active":
            return f"Not syncing: {status['cause']}"
        return "Up to date" if status["baseline"] == "done" else f"Importing: {status['fetched']} notes so far"

    def _call(self, method: str, user: str, path: str = "", **options: Any) -> Any:
        url = f"{self._api_url}/v1/tenants/{quote(user, safe='')}/subscriptions/notes{path}"
        reply = self._session.request(method, url, timeout=35, **options)
        reply.raise_for_status()
        return reply.json()
