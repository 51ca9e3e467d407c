"""Reads the items of a reply as observations."""

from __future__ import annotations

from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING

from pollhook import limits
from pollhook.changes.observation import Observation, hash_of_key
from pollhook.changes.record import RecordMeta
from pollhook.encoding.exact_json import Json, as_text, digest, dumps, has_more_values, nested_deeper
from pollhook.encoding.stamps import read_number
from pollhook.encoding.stored import Utf8
from pollhook.errors import Failure, printable

if TYPE_CHECKING:
    from pollhook.config.connector import Connector

SUSPECT = "suspect"
"""The digest of an item that a sweep has missed, until its detail has been asked for."""
GONE = "gone"
"""The digest of an item that is no longer there."""


def observe(
    connector: Connector, item: Json, fetched: int, walk: int = 0, *, pushed: bool = False, key: str | None = None
) -> Observation:
    """Never raises: one bad item becomes one dead letter, and stops no other. `key` overrides the `primary_key`."""
    key = key or connector.primary_key(item, partial(compared_part, connector))
    key_fault, encoded = _key_fault(connector, key), b""
    try:
        encoded = within_limits(item)
        if key is None or key_fault:
            raise Failure(key_fault)
        gone = bool(connector.tombstone and connector.tombstone.holds(item))
        stamp, shared_stamp = _stamps(connector, item, optional=gone or pushed)
        return Observation(
            key=key,
            key_hash=hash_of_key(key),
            kind="tombstone" if gone else "item",
            digest=GONE if gone else _content_digest(connector, item, encoded),
            stamp=stamp if shared_stamp is None else shared_stamp,
            clock_stamp=None if shared_stamp is None else stamp,
            version=_version(connector, item, optional=gone or not pushed or connector.immutable),
            item=Utf8(encoded),
            fetched=fetched,
            walk=walk,
            pushed=pushed,
        )
    except Failure as cause:
        # It is filed under its content, so that meeting it again makes no second dead letter.
        content = _content_digest(connector, item, encoded) if encoded else hash_of_key(f"{key} {cause}")
        return Observation(
            key=printable(key) if key and key_fault else key,
            key_hash=digest(b"\xff" + content.encode()),
            kind="unreadable",
            digest=content,
            item=Utf8(encoded) or None,
            error=str(cause),
            fetched=fetched,
            walk=walk,
        )


def absence_of(meta: RecordMeta, fetched: int, *, suspect: bool = False, may_have_shifted: bool = False) -> Observation:
    """Says that a record's item was gone at that time, or with `suspect`, that its `detail` request is to decide."""
    return Observation(
        key=meta.key,
        key_hash=meta.key_hash,
        kind="suspect" if suspect else "absent",
        digest=SUSPECT if suspect else GONE,
        stamp=meta.stamp,
        version=meta.version,
        epoch=meta.epoch,
        fetched=fetched,
        may_have_shifted=may_have_shifted,
    )


def within_limits(item: Json) -> bytes:
    """The item as JSON. Raises Failure."""
    try:
        encoded = dumps(item)
        brackets = encoded.count(b"[") + encoded.count(b"{")
        too_deep = brackets > limits.ITEM_NESTING and nested_deeper(item, limits.ITEM_NESTING)
    except RecursionError:
        too_deep = True
    if too_deep:
        raise Failure(f"the item is nested more than {limits.ITEM_NESTING} levels deep")
    if len(encoded) > limits.ITEM_BYTES:
        raise Failure(f"the item is larger than {limits.ITEM_BYTES // limits.MEGABYTE} MB")
    if has_more_values(encoded, limits.ITEM_VALUES):
        raise Failure(f"the item has more than {limits.ITEM_VALUES:,} values")
    return encoded


def _key_fault(connector: Connector, key: str | None) -> str:
    if key is None:
        return f"the item has no key at {connector.primary_key}"
    if len(key) > limits.KEY_CHARACTERS:
        return f"the key is longer than {limits.KEY_CHARACTERS} characters"
    if not key.isascii() and any("\ud800" <= character <= "\udfff" for character in key):
        return "the key holds half of a surrogate pair"
    return ""


def _content_digest(connector: Connector, item: Json, encoded: bytes) -> str:
    return digest(dumps(compared_part(connector, item)) if connector.ignore else encoded)


def _stamps(connector: Connector, item: Json, *, optional: bool) -> tuple[Decimal | None, Decimal | None]:
    """Returns the item's stamp, and the stamp to compare it by if its own could mean two moments."""
    if not (cursor := connector.cursor) or not (field := cursor.stamp_field):
        return None, None
    if (written := field(item)) is None and optional:
        return None, None
    try:
        stamp = cursor.read_stamp(written)
    except ValueError:
        found = "nothing" if written is None else as_text(written)[:60]
        raise Failure(f"cannot read the stamp at {field}: found {found}") from None
    return stamp, cursor.shared_stamp(written, stamp)


def _version(connector: Connector, item: Json, *, optional: bool) -> Decimal | None:
    if not connector.version or ((written := connector.version(item)) is None and optional):
        return None
    try:
        return read_number(written)
    except ValueError:
        raise Failure(f"the version at {connector.version} is not a number") from None


def compared_part(connector: Connector, item: Json) -> Json:
    for path in connector.ignore:
        item = _without(item, path.split("."))
    return item


def _without(value: Json, path: list[str]) -> Json:
    if not isinstance(value, dict | list):
        return value
    kept = {}
    for name, child in value.items() if isinstance(value, dict) else enumerate(value):
        steps = ["*"] if path[0] == "*" else str(name).split(".")  # a name may hold dots, as @odata.etag does
        if path[: len(steps)] != steps:
            kept[name] = child
        elif rest := path[len(steps) :]:
            kept[name] = _without(child, rest)
    return kept if isinstance(value, dict) else list(kept.values())


def laid_over(base: Json, changes: Json) -> Json:
    """For `merge`. A top-level field is replaced whole, as APIs that send only changed fields mean it."""
    return base | changes if isinstance(base, dict) and isinstance(changes, dict) else changes
