"""Whether ten times the items take more memory, or more time for each."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from benchmarks.figure import Figure
from benchmarks.rig.deployment import deployment
from benchmarks.rig.function import Invocation
from benchmarks.rig.list_api import list_api


def growth(layer: Path, items: int = 50_000) -> Iterator[Figure]:
    """The small list is read before the large one and after it, which evens out a drift in the machine's speed."""
    before, large, after = (_backfill_and_sweep(layer, count) for count in (items, 10 * items, items))
    memory, time = {}, {}
    for kind, run in large.items():
        small = before[kind], after[kind]
        memory[kind] = mean(one.peak_megabytes for one in small), run.peak_megabytes
        time[kind] = mean(one.cpu_seconds for one in small) / items * 1e6, run.cpu_seconds / (10 * items) * 1e6
    yield _worse("memory_growth_at_10x", memory, "MB")
    yield _worse("time_per_item_growth_at_10x", time, "µs of CPU")


def _worse(key: str, pairs: dict[str, tuple[float, float]], unit: str) -> Figure:
    basis = ", ".join(f"{kind} {small:.0f} to {large:.0f}" for kind, (small, large) in pairs.items())
    return Figure(key, max(large / small for small, large in pairs.values()), at_most=1.2, basis=f"{basis} {unit}")


def _backfill_and_sweep(layer: Path, items: int) -> dict[str, Invocation]:
    """Each in a new process, so that it has a peak of its own."""
    with list_api(items) as api, deployment(layer) as stack:
        stack.subscribe(api)
        runs = {"backfill": stack.poll(stack.start("poller")), "sweep": stack.sweep(stack.start("poller"))}
        stack.check_queued(items)
    return runs
