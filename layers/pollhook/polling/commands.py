"""Turns what has happened since the last run into work that is owed: edits, users' commands, and the tick."""

from dataclasses import replace
from decimal import Decimal

from pollhook.config.connector import Connector
from pollhook.config.setup import Setup
from pollhook.encoding.exact_json import Json
from pollhook.polling import sweep_rules
from pollhook.state.partition import Partition
from pollhook.state.poll import PollState
from pollhook.state.progress import Progress
from pollhook.state.subscription import State
from pollhook.state.timetable import Timetable


def progress_at_start(setup: Setup, timetable: Timetable, state: State, now: float, *, tick: bool) -> Progress:
    """Gives the progress with which a run begins. The state itself is not changed."""
    progress, commands = state.progress.copy(), state.open_commands
    progress.schedule.take_up(commands)
    progress.fit_to(has_parents=setup.connector.for_each is not None)
    partition, parents, connector = progress.partition, progress.parents, sweep_rules.of_all_levels(setup)
    fit_to_edits(replace(setup, connector=connector), partition, now)
    _fit_to_stamps(setup, partition.poll, now)
    if parents and not connector.sweeps:
        partition.sweep.drop_idle_backoff()  # No later sweep would come and end it.
    if "rewind" in commands and parents:
        parents.rewind_to(state.commands.rewind_cursor)
    elif "rewind" in commands:
        rewind(connector, partition, state.commands.rewind_cursor, now)
    if "poll" in commands or "rewind" in commands:
        _poll_at_once(partition, now)
        if parents:
            parents.command_poll()
        elif partition.sweep.current and partition.sweep.current.is_part_of_poll:
            partition.sweep.skip_backoff()
    elif tick and timetable.is_due_on_tick(progress.schedule, now):
        partition.poll.owe(now)
    if "sweep" in commands or "force" in commands:
        if parents:
            _sweep_all_levels(connector, partition, now, force="force" in commands)
        elif connector.can_sweep:
            sweep_at_once(connector, partition, now, force="force" in commands)
    return progress


def rewind(connector: Connector, partition: Partition, cursor: Json, now: float) -> None:
    partition.rewind(cursor)
    partition.poll.owe(now)
    if connector.is_change_log:
        partition.poll.begin_reread(now)


def fit_to_edits(setup: Setup, partition: Partition, now: float) -> None:
    """Drops whatever an edit has made meaningless."""
    connector, sweeps = setup.connector, partition.sweep
    if partition.poll.cursor_epoch != setup.cursor_epoch:
        _start_from_the_beginning(setup, partition, now)
    if sweeps.current and sweep_rules.is_stale(connector, sweeps.current, now):
        sweeps.abandon()
    # Under `for_each` a user's sweep is under way whether or not this stream can sweep.
    sweeps.fit_to(len(connector.sweeps), now, possible=connector.can_sweep or sweeps.current is not None)


def _fit_to_stamps(setup: Setup, poll: PollState, now: float) -> None:
    """Begins a reread if pushes may have taken records ahead of the cursor, and their versions no longer count.

    Nothing else would show that the list's next entries are older than those records.
    """
    if setup.connector.cursor and poll.push_epoch not in (None, setup.stamp_epoch):
        poll.begin_reread(now)
    poll.set_push_epoch(setup.push_epoch)


def _start_from_the_beginning(setup: Setup, partition: Partition, now: float) -> None:
    """Prepares a new subscription's first read, or the read that follows a reset."""
    connector, poll, backfill = setup.connector, partition.poll, setup.subscription.backfill
    horizon = None
    if backfill is not None and connector.has_instants:
        horizon = min(Decimal(int(now - backfill)), poll.horizon or Decimal("inf"))
    if poll.cursor_epoch and poll.latest_fetch and connector.cursor:
        poll.begin_reread(now)  # After a reset, not even stamps tell an item's past entries from news.
    partition.rewind(None)
    poll.begin_epoch(setup.cursor_epoch, now, is_instant=connector.has_instants, horizon=horizon)
    partition.sweep.abandon()
    partition.sweep.drop_held_deletes()


def _poll_at_once(partition: Partition, now: float) -> None:
    partition.poll.owe(now)
    partition.poll.skip_backoff()


def sweep_at_once(connector: Connector, partition: Partition, now: float, *, force: bool) -> None:
    """Has the unfinished sweep go on, or the widest one start."""
    sweeps, widest = partition.sweep, sweep_rules.widest(connector)
    if sweeps.current is None or (force and sweeps.current.index != widest):
        sweeps.begin(sweep_rules.new_sweep(connector, partition, widest, now))
    if sweeps.from_poll or not partition.poll.first_read_is_enqueued:
        _poll_at_once(partition, now)
    sweeps.command(force=force)


def _sweep_all_levels(connector: Connector, partition: Partition, now: float, *, force: bool) -> None:
    """Has every parent's list read in full. A sweep under way starts again if it would leave out any of that."""
    sweeps = partition.sweep
    if sweeps.current is None or sweeps.current.index is not None or (force and not sweeps.current.force):
        sweeps.begin(sweep_rules.new_sweep(connector, partition, None, now))
    if not partition.poll.first_read_done:
        _poll_at_once(partition, now)
    sweeps.command(force=force)
