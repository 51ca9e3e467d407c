"""The third party's server: it changes between requests, misbehaves during the storm, and notes what it is asked."""

import json
import zlib
from dataclasses import dataclass
from urllib.parse import parse_qsl

from tests.simulation.listing import Listing
from tests.simulation.world import Request, Response

_TOKEN_SECONDS = 100
_EXPIRED = {"token": 400, "since": 410}


@dataclass
class Visit:
    at: float
    request: Request
    status: int = 0
    answered_at: float = 0
    wait: float = 0

    @property
    def subscriber(self):
        return self.request.headers["x-subscriber"]


class Api:
    def __init__(self, scenario, source, world, chance):
        self._scenario, self._source, self._world, self._chance = scenario, source, world, chance
        self._listing, self.login = Listing(scenario, source), Login(world)
        self.visits, self.stormy, self.broken = [], True, None
        self._changes_left, self._may_lag = 5, scenario.cursor == "none" and scenario.api_trouble

    def __call__(self, request):
        self.visits.append(visit := Visit(self._world.now, request))
        self._world.sleep(self._chance.uniform(0.05, 1.5))
        while self.stormy and self._changes_left and self._chance.random() < 0.3:
            self._changes_left -= 1
            self._source.change(self._world.now)
        response = self._trouble(request) or self._answer(request)
        visit.status, visit.answered_at = response.status, self._world.now
        visit.wait = float(response.headers.get("Retry-After", 0))
        return response

    def _trouble(self, request):
        scenario, chance = self._scenario, self._chance
        if self.broken:
            return Response(self.broken)
        if scenario.oauth and not self.login.accepts(request.headers.get("authorization", "").removeprefix("Bearer ")):
            return Response(401)
        if not (self.stormy and scenario.api_trouble and chance.random() < 0.2):
            return None
        troubles = [
            Response(503),
            Response(200, b"<html>"),
            Response(429, {}, {"Retry-After": chance.choice(("3", "90"))}),
        ]
        if not scenario.logged:  # a log that is read again from its start would show the past
            troubles += [Response(status) for name, status in _EXPIRED.items() if name in request.query]
        return chance.choice(troubles)

    def _answer(self, request):
        if request.path != "/items":
            latest = self._source.history[request.path.removeprefix("/items/")][-1]
            return Response(200, self._source.item(latest)) if latest.fields else Response(404)
        body, headers = self._listing.page(request.query, self._lagging)
        content = json.dumps(body).encode()
        if self._scenario.etags:
            headers["ETag"] = f'"{zlib.crc32(content)}"'
            if request.headers.get("if-none-match") == headers["ETag"]:
                return Response(304, b"", headers)
        return Response(200, content, headers)

    def _lagging(self, rows):
        """Once at most, a reply lacks a row or shows its previous version. Twice would be the truth."""
        scenario = self._scenario
        if not (
            self.stormy and self._may_lag and rows and scenario.start == "beginning" and self._chance.random() < 0.3
        ):
            return rows
        self._may_lag, victim = False, self._chance.choice(rows)
        earlier = self._source.history[victim.key][-2:][0]
        if scenario.versioned and earlier.fields and earlier is not victim:
            return [earlier if row is victim else row for row in rows]
        return rows if scenario.shifting else [row for row in rows if row is not victim]


class Login:
    """Rotates refresh tokens. One stops working once an access token that it bought has been used."""

    def __init__(self, world):
        self._world, self._issued, self._spent = world, {}, set()

    def __call__(self, request):
        refresh = dict(parse_qsl(request.body.decode()))["refresh_token"]
        if refresh in self._spent:
            return Response(400, {"error": "invalid_grant"})
        access = f"access-token-{len(self._issued)}"
        self._issued[access] = refresh, self._world.now + _TOKEN_SECONDS
        return {"access_token": access, "refresh_token": f"heir-of-{access}", "expires_in": _TOKEN_SECONDS}

    def accepts(self, access):
        refresh, expires = self._issued.get(access, (None, 0))
        self._spent.add(refresh)
        return self._world.now < expires
