"""A small help desk to write a connector for. Usage: python tickets_api.py [PORT]"""

import json
import sys
import threading
from datetime import UTC, datetime, timedelta
from typing import Any

from pollhook_cli.local.http import Request, Response, serve

PAGE = 10
START = datetime.now(UTC).replace(microsecond=0) - timedelta(days=2)
TICKETS: dict[int, dict[str, Any]] = {
    number: {"id": number, "status": "open", "views": 0, "updated_at": (START + timedelta(hours=number)).isoformat()}
    for number in range(1, 26)
}


def answer(request: Request) -> Response:
    if request.headers.get("authorization") != "Bearer demo-token":
        return reply({"error": "wrong token"})  # with status 200, as some APIs do
    if request.method == "GET":
        return reply(listing(request.query))
    number = int(request.path.removeprefix("/tickets/"))
    if request.method == "DELETE":
        return reply(TICKETS.pop(number))
    TICKETS[number] |= json.loads(request.body) | {"updated_at": datetime.now(UTC).isoformat()}
    return reply(TICKETS[number])


def listing(query: dict[str, str]) -> dict[str, Any]:
    since = datetime.fromisoformat(query.get("since", START.isoformat()))
    changed = [ticket for ticket in TICKETS.values() if datetime.fromisoformat(ticket["updated_at"]) >= since]
    changed.sort(key=lambda ticket: ticket[query.get("sort", "id")])
    page = changed[int(query.get("offset", 0)) :][:PAGE]
    for ticket in page:
        ticket["views"] += 1
    return {"tickets": page}


def reply(body: dict[str, Any]) -> Response:
    return Response(body=json.dumps(body).encode() + b"\n", headers={"Content-Type": "application/json"})


with serve(answer, port=int(sys.argv[1]) if sys.argv[1:] else 8500) as url:
    print(url, flush=True)
    threading.Event().wait()
