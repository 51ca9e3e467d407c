"""Observations that wait for their walk to end, so that they can be enqueued oldest first."""

from collections.abc import Sequence

from pollhook.aws.data import Partition
from pollhook.model import limits
from pollhook.model.observation import Observation
from pollhook.model.stamps import EXACT

_PAGE = 100


class Staged(Partition):
    KIND = "staged"

    def add(self, ranked: Sequence[tuple[int, Observation]]) -> None:
        """The rank orders those that share a stamp."""

        def sort_key(rank: int, observation: Observation) -> str:
            return f"{EXACT.add(observation.stamp or 0, 10**80):0102.20f}#{rank + 10**12:013}#{observation.slot}"

        rows = [
            self._row(sk := sort_key(rank, o), body=self._blobs.pack(o, self._owner, sk[-38:])) for rank, o in ranked
        ]
        self._table.write_many(put=rows)

    def oldest(self) -> dict[str, Observation]:
        found: dict[str, Observation] = {}
        size = 0
        for row in self._table.query(self._pk, page_size=_PAGE):
            found[row["sk"]] = observation = self._blobs.unpack(row["body"], Observation)
            if len(found) == _PAGE or (size := size + len(observation.item or "")) > limits.ITEM_BYTES:
                break
        return found

    def delete(self, sort_keys: Sequence[str]) -> None:
        self._delete(sort_keys)
