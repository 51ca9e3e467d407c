"""Whether ten times the items take more memory, or more time for each."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.figure import Figure
from benchmarks.rig.deployment import deployment
from benchmarks.rig.function import Invocation
from benchmarks.rig.list_api import list_api


def growth(layer: Path, items: int = 50_000) -> Iterator[Figure]:
    small, large = _backfill_and_sweep(layer, items), _backfill_and_sweep(layer, 10 * items)
    memory = {kind: (small[kind].peak_megabytes, large[kind].peak_megabytes) for kind in small}
    time = {kind: (small[kind].cpu_seconds / items * 1e6, large[kind].cpu_seconds / items * 1e5) for kind in small}
    yield _worse("memory_growth_at_10x", memory, "MB")
    yield _worse("time_per_item_growth_at_10x", time, "µs of CPU")


def _worse(key: str, pairs: dict[str, tuple[float, float]], unit: str) -> Figure:
    basis = ", ".join(f"{kind} {small:.0f} to {large:.0f}" for kind, (small, large) in pairs.items())
    return Figure(key, max(large / small for small, large in pairs.values()), at_most=1.2, basis=f"{basis} {unit}")


def _backfill_and_sweep(layer: Path, items: int) -> dict[str, Invocation]:
    """Each in a new process, so that it has a peak of its own. Direct, or this would take ten minutes."""
    with list_api(items) as api, deployment(layer) as stack:
        stack.subscribe(api)
        runs = {
            "backfill": stack.poll(stack.start("poller", direct=True)),
            "sweep": stack.sweep(stack.start("poller", direct=True)),
        }
        stack.check_queued(items)
    return runs
