"""Checks that a fake makes of a request. A real API often ignores a wrong parameter; a fake refuses it."""

import base64
import json
import re
from datetime import UTC, datetime


class Breach(Exception):
    """The request is not one that the vendor documents."""


def require(condition, cause):
    if not condition:
        raise Breach(cause)


def only(fields, *optional, required=()):
    """`fields`, if it has all the required names and no unknown one."""
    require(isinstance(fields, dict), f"{fields!r} is not an object")
    require(not (unknown := set(fields) - {*optional, *required}), f"unknown: {unknown}")
    require(not (missing := set(required) - set(fields)), f"missing: {missing}")
    return fields


def one_of(value, *allowed):
    require(value in allowed, f"{value!r} is not one of {allowed}")
    return value


def matching(pattern, text):
    require(isinstance(text, str) and (match := re.fullmatch(pattern, text)), f"{text!r} does not match {pattern}")
    return match


def whole(value, most=10**15):
    require(int(matching(r"\d+", str(value))[0]) <= most, f"{value} is above {most}")
    return int(value)


def query(request, path, *optional, required=()):
    one_of((request.method, request.path), ("GET", path))
    return only(request.query, *optional, required=required)


def json_body(request, path, *optional, required=()):
    one_of((request.method, request.path), ("POST", path))
    matching(r"application/json.*", request.headers.get("content-type"))
    return only(json.loads(request.body), *optional, required=required)


def instant(text):
    return datetime.fromisoformat(matching(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", text)[0]).timestamp()


def iso(seconds, timespec="seconds"):
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec=timespec).replace("+00:00", "Z")


def basic(username, password):
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()
