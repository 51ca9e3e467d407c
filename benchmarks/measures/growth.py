"""Whether ten times the items take more memory, or more time for each."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks.figure import Figure
from benchmarks.rig.deployment import deployment
from benchmarks.rig.list_api import list_api


class _Cost(NamedTuple):
    megabytes: dict[str, float]
    microseconds: dict[str, float]
    """Of CPU, for each item. Like the peak memory, by the kind of run."""


def growth(layer: Path, items: int = 50_000) -> Iterator[Figure]:
    """The short list is read before and after the long one, since a shared machine's speed drifts."""
    before, large, after = (_backfill_and_sweep(layer, count) for count in (items, 10 * items, items))
    yield _worse("memory_growth_at_10x", [before.megabytes, after.megabytes], large.megabytes, "MB")
    yield _worse("time_per_item_growth_at_10x", [before.microseconds, after.microseconds], large.microseconds, "µs")


def _worse(key: str, small: list[dict[str, float]], large: dict[str, float], unit: str) -> Figure:
    base = {kind: mean(each[kind] for each in small) for kind in large}
    basis = ", ".join(f"{kind} {base[kind]:.0f} to {large[kind]:.0f}" for kind in large)
    return Figure(key, max(large[kind] / base[kind] for kind in large), at_most=1.2, basis=f"{basis} {unit}")


def _backfill_and_sweep(layer: Path, items: int) -> _Cost:
    """Each has a process of its own, for its peak. It is warmed first, or its start-up would hide some growth."""
    with list_api(items, item_bytes=250, page_size=500) as api, deployment(layer) as stack:
        backfill = stack.backfill(api, stack.start("poller", direct=True))
        stack.poll(sweeper := stack.start("poller", direct=True))
        runs = {"backfill": backfill, "sweep": stack.sweep(sweeper)}
        stack.check_queued(items)
    return _Cost(
        {kind: run.peak_megabytes for kind, run in runs.items()},
        {kind: run.cpu_seconds / items * 1e6 for kind, run in runs.items()},
    )
