"""Chooses the schedules of a run, and tries each."""

from itertools import count
from typing import NamedTuple

from tests.simulation.checker import violations
from tests.simulation.scenario import draw
from tests.simulation.schedule import Schedule
from tests.simulation.trace import trace

_NO_CRASH = -1


class Trial(NamedTuple):
    seed: int
    crash: int | None = None
    """None for random faults."""

    def __str__(self):
        return f"make simulate SEED={self.seed} " + ("RUNS=1" if self.crash is None else f"CRASH={self.crash}")


def crash_points(seed):
    """Before and after each external call of the seed's storm."""
    schedule = Schedule(draw(seed), _NO_CRASH).play()
    schedule.world.close()
    return [Trial(seed, crash) for crash in range(2 * schedule.storm_calls)]


def plan(first_seed, runs):
    """Up to half go to crashing whole scenarios at every call in turn, and the rest to random faults."""
    crashes = []
    for seed in count(first_seed):
        if len(crashes) + len(more := crash_points(seed)) > runs // 2:
            break
        crashes += more
    return crashes + [Trial(seed) for seed in range(first_seed, first_seed + runs - len(crashes))]


def attempt(trial):
    """A report, if a promise was broken."""
    schedule = Schedule(draw(trial.seed), trial.crash)
    try:
        if not (found := violations(schedule.play())):
            return None
        promise, what, key = found[0]
        headline = f"{promise} broken" + (f" for item {key}" if key else "") + f": {what}"
        return "\n".join((headline[:300], f"Repeat with: {trial}", str(schedule.scenario), trace(schedule, key)))
    finally:
        schedule.world.close()
