"""Whether ten times the items take more memory, or more time for each."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.figure import Figure
from benchmarks.rig.deployment import deployment
from benchmarks.rig.function import Invocation
from benchmarks.rig.list_api import list_api


def growth(layer: Path, items: int = 50_000) -> Iterator[Figure]:
    """The small list is read before the large one and after it, which evens out a drift in the machine's speed."""
    before, large, after = (_backfill_and_sweep(layer, count) for count in (items, 10 * items, items))

    def worse(measure: str, per_item: bool) -> tuple[float, str]:
        ratios, basis = [], []
        for kind, run in large.items():
            small = median(getattr(runs[kind], measure) for runs in (before, after)) * (1e6 / items if per_item else 1)
            big = getattr(run, measure) * (1e5 / items if per_item else 1)
            ratios.append(big / small)
            basis.append(f"{kind} {small:.0f} to {big:.0f}")
        return max(ratios), ", ".join(basis)

    memory, megabytes = worse("peak_megabytes", per_item=False)
    yield Figure("memory_growth_at_10x", memory, at_most=1.2, basis=f"{megabytes} MB")
    time, microseconds = worse("cpu_seconds", per_item=True)
    yield Figure("time_per_item_growth_at_10x", time, at_most=1.2, basis=f"{microseconds} µs of CPU")


def _backfill_and_sweep(layer: Path, items: int) -> dict[str, Invocation]:
    """Each in a new process, so that it has a peak of its own."""
    with list_api(items) as api, deployment(layer) as stack:
        stack.subscribe(api)
        runs = {"backfill": stack.poll(stack.start("poller")), "sweep": stack.sweep(stack.start("poller"))}
        stack.check_queued(items)
    return runs
