"""Finds the page size in a request. A connector does not name it, but APIs have few words for it."""

import re

from pollhook.model.exact_json import Json, as_text
from pollhook.model.request import Request
from pollhook.model.templates import PLACEHOLDER

_NAMES = re.compile(
    r"(?i)[$_]?(limit|(per|max)[_-]?(page|results|items)|(page[_\[-]?)?size\]?|count|top|first|take|rows)"
)


def page_size_of(request: Request, config: dict[str, Json]) -> tuple[tuple[str, ...], int] | None:
    """Where it is, such as `("params", "limit")`, and its value."""
    waiting: list[tuple[tuple[str, ...], Json]] = [(("params",), request.params), (("body",), request.body)]
    while waiting:
        place, value = waiting.pop(0)
        if isinstance(value, dict):
            waiting += [((*place, name), part) for name, part in value.items()]
        elif _NAMES.fullmatch(place[-1]):
            if alone := PLACEHOLDER.fullmatch(as_text(value)):
                value = config.get(alone[1].removeprefix("config."))
            if re.fullmatch(r"[1-9][0-9]{0,8}", as_text(value)):
                return place, int(value)
    return None
