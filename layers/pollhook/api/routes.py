"""The entry point of the HTTP API, which takes API Gateway's event to one of the routes.

Each route is declared beside its function. A new module of routes has to be added to `ROUTES`.
"""

import re
from contextlib import suppress
from functools import partial

from pollhook.api import actions, connections, connectors, consent, contents, events, fleet, subscriptions
from pollhook.api.calls import Call, Contended
from pollhook.api.contracts import ME, OF_TENANT, Route
from pollhook.api.gateway import Problem, Response
from pollhook.api.resolver import Resolver, path_pattern
from pollhook.config.sections import NAME
from pollhook.encoding.exact_json import Json
from pollhook.source.http.client import Http
from pollhook.stack import Stack

ROUTES = (
    *connectors.routes,
    *fleet.routes,
    *connections.routes,
    *consent.routes,
    *subscriptions.routes,
    *actions.routes,
    *contents.routes,
    *events.routes,
)
_TRIES = 8


def answer(stack: Stack, http: Http, event: Json) -> Json:
    """Answers one request, in API Gateway's format. Several threads may call this at once."""
    resolver, context = Resolver(stack, http, event), event["requestContext"]
    method, path = context["http"]["method"], event["rawPath"]
    if jwt := (context.get("authorizer") or {}).get("jwt"):
        try:
            path = _tenants_path(stack, path, jwt)
        except Problem as problem:
            return resolver.answer(method, path, otherwise=problem)  # It has no routes yet.
    routes = [route for route in ROUTES if path_pattern(route.path).match(path)]  # To add all would take too long.
    for route in routes:
        resolver.add(route.method, route.path, partial(_run, route), by_tenant=bool(jwt))
    return resolver.answer(method, path, otherwise=_no_route(routes))


def _tenants_path(stack: Stack, path: str, jwt: Json) -> str:
    """Turns a path under `ME` into that of the tenant whom the JWT names. Such a caller reaches no other path."""
    if not re.match(ME + "[a-z]", path):  # `ME` by itself could pass for the route that deletes a tenant.
        raise Problem(404, "there is no such route")
    claim = stack.settings.tenant_claim
    if not re.fullmatch(NAME, tenant := str(jwt.get("claims", {}).get(claim, ""))):
        raise Problem(403, f"the token's {claim} claim does not name a tenant")
    return OF_TENANT.format(tenant=tenant) + path.removeprefix(ME)


def _run(route: Route, call: Call) -> Response:
    """Checks the names in the path and calls the route's function, again if another request got in its way."""
    for part in ("tenant", "name"):
        if part in call.path and not re.fullmatch(NAME, call.path[part]):
            raise Problem(422, f"{part}: expected a letter or digit, then up to 127 letters, digits or any of _.@+|:-")
    for _ in range(_TRIES):
        with suppress(Contended):
            return route.answer(call)
    raise Problem(409, "other requests keep changing it. Try again")


def _no_route(for_the_path: list[Route]) -> Problem:
    """Returns the problem for a request that matches no route: 405 if the path takes other methods, or else 404."""
    if allowed := ", ".join(route.method for route in for_the_path):
        return Problem(405, f"this route takes {allowed}", {"Allow": allowed})
    return Problem(404, "there is no such route")
