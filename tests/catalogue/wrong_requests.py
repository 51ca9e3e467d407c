"""Copies of a request, each with one mistake."""

import json
from dataclasses import replace
from urllib.parse import urlencode

VENDOR_HEADERS = ("notion-version", "prefer")


def wrong_versions(request):
    yield replace(request, target=request.target.replace(request.path, request.path + "x"))
    yield replace(request, method="GET" if request.method == "POST" else "POST")
    for query in _spoiled(request.query):
        yield replace(request, target=f"{request.path}?{urlencode(query)}")
    for body in _spoiled(json.loads(request.body or "{}")):
        yield replace(request, body=json.dumps(body).encode())
    for name in request.headers.keys() & VENDOR_HEADERS:
        yield replace(request, headers=request.headers | {name: "nonsense"})


def _spoiled(value):
    """`value` with one name misspelt, or one leaf replaced."""
    if isinstance(value, dict):
        for name, part in value.items():
            yield {key + "x" * (key == name): kept for key, kept in value.items()}
            yield from (value | {name: spoiled} for spoiled in _spoiled(part))
    elif isinstance(value, list):
        for index, part in enumerate(value):
            yield from ([*value[:index], spoiled, *value[index + 1 :]] for spoiled in _spoiled(part))
    else:
        yield "nonsense"
