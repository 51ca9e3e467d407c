"""Makes a reply's bytes into the `body` that expressions see."""

from dataclasses import replace
from io import BytesIO
from typing import Literal

from pollhook.model import limits
from pollhook.model.exact_json import Json, has_more_values, loads
from pollhook.model.http import Reply
from pollhook.turns import in_turn


def with_body(reply: Reply, kind: Literal["json", "feed"] = "json", most_values: int = limits.REPLY_VALUES) -> Reply:
    if reply.status in (204, 304):
        return reply
    is_feed = kind == "feed" and reply.ok
    if excess := _excess(reply.content, most_values, is_feed=is_feed):
        return replace(reply, unreadable=excess)
    try:
        return replace(reply, body=_feed(reply) if is_feed else loads(in_turn(reply.content)))
    except ValueError as error:
        return replace(reply, unreadable=str(error) if kind == "feed" else f"not JSON: {error}")


def _excess(content: bytes, most_values: int, *, is_feed: bool) -> str | None:
    """Why parsing it could take more memory than a function has."""
    if not is_feed:
        return f"it has more than {most_values:,} values" if has_more_values(content, most_values) else None
    if len(content) > limits.FEED_BYTES:
        return f"the feed is larger than {limits.FEED_BYTES // limits.MEGABYTE} MB"
    return f"the feed has more than {limits.FEED_TAGS:,} tags" if content.count(b"<") > limits.FEED_TAGS else None


def _feed(reply: Reply) -> Json:
    import feedparser  # slow to import, and most pollers never need it

    # Given bytes that look like a path or a URL, feedparser would open it.
    parsed = feedparser.parse(BytesIO(reply.content), response_headers=reply.headers)
    if not parsed.get("version"):
        raise ValueError("not an RSS or Atom feed")
    entries = [_plain(entry) for entry in parsed.entries]
    for entry in entries:
        entry["id"] = entry.get("id") or entry.get("link")
    return {"feed": _plain(parsed.feed), "entries": entries}


def _plain(value: object) -> Json:
    """Without the parser's own additions, which say the same again."""
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in dict.items(value) if not name.endswith(("_parsed", "_detail"))}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return value.decode(errors="replace") if isinstance(value, bytes) else value
