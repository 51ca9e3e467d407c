"""A slice of `make simulate`."""

import pytest

from tests.simulation.campaign import Trial, attempt, crash_points
from tests.simulation.scenario import CURSORS, PAGINATIONS, draw
from tests.simulation.schedule import Schedule


@pytest.mark.parametrize("seed", range(2 * len(CURSORS) * len(PAGINATIONS)))
def test_the_promises_hold_under_random_faults(seed):
    report = attempt(Trial(seed))
    assert not report, report


def test_the_promises_hold_at_a_sample_of_crash_points():
    trials = crash_points(0)
    for trial in trials[:: len(trials) // 30 | 1]:  # an odd step, to crash both before and after calls
        report = attempt(trial)
        assert not report, report


def test_a_seed_gives_the_same_schedule_each_time():
    def calls():
        world = Schedule(draw(7)).play().world
        world.close()
        return [(call.at, call.function, call.operation, call.fault) for call in world.calls]

    assert calls() == calls()
