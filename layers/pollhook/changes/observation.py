"""An observation: this item looked like this, or was gone, at this moment."""

from decimal import Decimal
from typing import Literal

from pollhook.config.field_paths import Fields
from pollhook.config.parent import Parent
from pollhook.encoding.exact_json import digest
from pollhook.encoding.stored import Stored, Utf8

Kind = Literal["item", "tombstone", "absent", "suspect", "unreadable"]
"""An `absent` item has had its second look. A `suspect` is still to get it from the worker, by a `detail` request."""


class ItemVersion(Stored, frozen=True, kw_only=True, rename={"key_hash": "slot"}):
    """What tells one state of an item from another, and which of two is older."""

    key_hash: str
    """The hash of the item's key, under which its record is kept."""
    digest: str
    stamp: Decimal | None = None
    version: Decimal | None = None
    fetched: int = 0
    """When its request was sent, in microseconds by our own clock."""
    epoch: str = ""
    """Changes with each reset. Stamps and versions of different epochs say nothing about each other."""


class Observation(ItemVersion, frozen=True, kw_only=True):
    """What a poll, a sweep or a push has found out about one item."""

    key: str | None
    kind: Kind = "item"
    item: Utf8 | None = None
    """The item as JSON text, so that nothing on the way can change a number."""
    fields: Fields = None
    """The fields that `item` has been narrowed to."""
    error: str | None = None
    """Why an item is unreadable."""
    id: str = ""
    """The observation gets a new id each time that it is enqueued."""
    walk: int = 0
    """Tells the walks apart. All the polls of a change log count as one walk, which is 0."""
    pushed: bool = False
    silent: bool = False
    """If the item has no record yet, it is stored without events."""
    batch: str | None = None
    repeat: bool = False
    """The worker has had this state before, but could not store its detail. It makes one more request for it."""
    may_have_shifted: bool = False
    """Shifting pages may have hidden this suspect, so the read that missed it does not count as the first look."""
    delete_released: bool = False
    """An operator has released its held delete, so a detail that says it is gone is believed at once."""
    parent: Parent | None = None
    """Under `for_each`, the parent in whose list it was found. It is added when the observation is enqueued."""
    clock_stamp: Decimal | None = None
    """Set for a stamp that names no zone and lies in the hour that a clock change repeats: its earlier reading.

    Two such stamps cannot say which state is older, so `stamp` is the start of that hour for all of them.
    """

    @property
    def listed_stamp(self) -> Decimal | None:
        """The stamp by which the API sorts and filters."""
        return self.stamp if self.clock_stamp is None else self.clock_stamp

    def item_version(self) -> ItemVersion:
        return ItemVersion(
            key_hash=self.key_hash,
            digest=self.digest,
            stamp=self.stamp,
            version=self.version,
            fetched=self.fetched,
            epoch=self.epoch,
        )


def hash_of_key(key: str) -> str:
    """Hashes a key, so that keys of any length fit a sort key, and a sweep can compare records range by range."""
    return digest(key.encode(errors="backslashreplace"))


def microseconds(seconds: float) -> int:
    return round(seconds * 1_000_000)
