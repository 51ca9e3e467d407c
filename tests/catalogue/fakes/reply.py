"""A fake's reply, before it is encoded."""

import hashlib
import json
from dataclasses import dataclass, field
from email.utils import formatdate

from pollhook_cli.local.http import Response


@dataclass
class Reply:
    body: object
    """Bytes, or a JSON value."""
    status: int = 200
    headers: dict = field(default_factory=dict)

    def with_etag(self, request):
        etag = f'W/"{digest([self.body, self.headers])}"'
        headers = self.headers | {"ETag": etag}
        return (
            Reply(b"", 304, headers) if request.headers.get("if-none-match") == etag else Reply(self.body, 200, headers)
        )

    def encoded(self):
        body = self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()
        headers = {"Content-Type": "application/json", "Date": formatdate(usegmt=True), **self.headers}
        return Response(self.status, body, headers)


def digest(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]
