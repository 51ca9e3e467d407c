"""Tells one story again and again, each time with a crash at another of the poller's external calls."""

from contextlib import closing, contextmanager
from itertools import count

from testkit.world.calls import Fault
from tests.support.simulated import PASS, SimulatedSubscription


def with_a_crash_at_each_call(story):
    """Calls `story(sim, crash)`. The crash strikes in the work that its block `with crash:` starts.

    Reads of tables are skipped, since a crash there adds no case. When the block is left, the watchdog has had time to
    repair the subscription.
    """
    for point in count():
        sim, struck = SimulatedSubscription(), []
        with closing(sim.world):
            story(sim, _crash(sim.world, point, struck))
            bodies = {}
            assert all(bodies.setdefault(event["id"], event) == event for event in sim.events)
            assert not sim.world.errors
        if not struck:
            assert point > 2
            return


@contextmanager
def _crash(world, point, struck):
    calls = count()

    def fault(call):
        if call.function == "poller" and not call.reads_a_table and next(calls) == point // 2:
            struck.append(call)
            return (Fault.CRASH_BEFORE, Fault.CRASH_AFTER)[point % 2]
        return None

    world.wire.faults = fault
    yield
    world.run(2 * PASS)
    world.wire.faults = lambda call: None
