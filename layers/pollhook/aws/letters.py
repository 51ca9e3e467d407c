"""Dead letters: kept until they are replayed or deleted."""

from collections.abc import Iterator

from pollhook.aws.data import Partition
from pollhook.model.messages import Label, Parcel
from pollhook.model.stored import decode, encode


class Letters(Partition):
    KIND = "letters"

    def save(self, parcel: Parcel) -> None:
        label = parcel.label
        body = self._blobs.pack(parcel, self._owner, label.id)
        self._table.put(self._row(label.id, label=encode(label).decode(), body=body))

    def labels(self, *, slot: str = "", after: str = "", page_size: int = 1000) -> Iterator[Label]:
        """By item, and within an item by revision."""
        rows = self._table.query(self._pk, prefix=slot, after=after, only="label", page_size=page_size)
        return (decode(row["label"], Label) for row in rows)

    def open(self, identifier: str) -> Parcel | None:
        row = self._table.get(self._key(identifier))
        return self._blobs.unpack(row["body"], Parcel) if row else None

    def delete(self, identifier: str) -> bool:
        if row := self._table.get(self._key(identifier)):
            self._table.delete(self._key(identifier))
            self._blobs.discard(row["body"])
        return row is not None
