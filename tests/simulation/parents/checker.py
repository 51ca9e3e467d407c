"""The promises for each parent. Most checks are those of a plain list, since they go by an event's key."""

import math

from tests.simulation import checker
from tests.simulation.checker import ALWAYS, batches, judge
from tests.simulation.checker.evidence import Violation

_MOST_IDLE_RUNS = 8


def violations(schedule):
    return judge(schedule, (*_OWED, *ALWAYS, wrong_parents, restlessness))


def owed(schedule, subscriber):
    return checker.owed(schedule, subscriber, _OWED)


def missing(evidence):
    """P1: the receiver ends up knowing each item's latest state, unless a parent above it fails `where`."""
    for key, changes in evidence.source.history.items():
        if evidence.source.branch_of[key].standing != "archived":
            latest, history = evidence.held(changes[-1]), evidence.histories.get(key)
            known = [evidence.told(history[-1])] if history else [None, *_silent_states(evidence, key)]
            if latest not in known:
                yield Violation("P1", f"the source holds {latest}, and the receiver {known}", key)


def _silent_states(evidence, key):
    """Under `start: now`, those from before the status showed a complete first read in which no list had failed.

    A list whose parent went out of `where` before then may have its own first read at any later time.
    """
    if evidence.scenario.start != "now":
        return []
    done = (at for at, status in evidence.subscriber.statuses if status and _has_read_all(status))
    done_at, lineage = next(done, math.inf), evidence.source.branch_of[key].lineage
    if any(changes[0].at > done_at for changes in lineage):
        return []
    early = (change for changes in lineage for change in changes[1:] if change.at < done_at)
    was_put_off = any(change.fields is None or change.fields["archived"] for change in early)
    return [evidence.held(change) for change in evidence.source.history[key] if was_put_off or change.at < done_at]


def _has_read_all(status):
    return status.baseline == "done" and not status.parents.failing


def miscounted(evidence):
    """P6: in the end the status counts the parents that pass `where`, and none of them fails."""
    branches = [branch for branch in evidence.source.root.descendants() if branch.above and not branch.is_values]
    due = sum(branch.standing == "wanted" for branch in branches)
    counts = evidence.schedule.operator.status(evidence.subscriber).parents
    if not counts or (counts.total, counts.failing) != (due, 0):
        yield Violation("P6", f"there are {due} parents and none fails, but the status has {counts}")


def wrong_parents(evidence):
    """P2: `data.parent` has a name that each parent above the item has had."""
    for key, history in evidence.histories.items():
        for depth, changes in enumerate(evidence.source.branch_of[key].lineage):
            names = {change.fields["name"] for change in changes if change.fields}
            for attempt in history:
                if attempt.event["data"].get("parent", {}).get(f"name{depth}") not in names:
                    yield Violation("P2", f"revision {attempt.revision} has the wrong parent", key)


def restlessness(evidence):
    """P6: once all is well, rounds do not follow each other without a request."""
    since, asking = evidence.world.now - evidence.scenario.interval, {v.call.invocation for v in evidence.visits}
    runs = [run for run in evidence.world.invocations if run.name == "poller" and run not in asking]
    if sum(run.began > since for run in runs) > _MOST_IDLE_RUNS:
        yield Violation("P6", "long after the faults, runs follow each other with nothing to do")


_OWED = (missing, miscounted, batches.unreported)
