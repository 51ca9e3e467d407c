"""Rules that look optional and are not, each with an edit that breaks it."""

from typing import NamedTuple


class Edit(NamedTuple):
    path: str
    old: str
    new: str

    def applied_to(self, root):
        text = (root / self.path).read_text()
        if (found := text.count(self.old)) != 1:
            raise LookupError(f"{self.path} must hold {self.old!r} once, and has it {found} times")
        return text.replace(self.old, self.new)


def _engine(module, old, new):
    return Edit(f"layers/pollhook/{module}.py", old, new)


MUTANTS = {
    "the lease is fenced": [_engine("store/states", 'Equals("fence", held.lease.fence)', "None")],
    "a run's checkpoints land in order": [
        _engine(
            "polling/poll",
            "may_lag):\n                    run.save_progress()",
            "may_lag):\n                    run.stack.runtime.start(run.checkpoint)",
        )
    ],
    "a poll looks back": [
        _engine("source/cursors/timestamp", "EXACT.subtract(committed, int(self.lookback))", "committed")
    ],
    "a page keeps each key's last entry": [_engine("polling/prepare", "last_entries(connector, _with", "list(_with")],
    "what is in flight counts, and not the record alone": [
        _engine("polling/enqueue", "in_flight.get(observation.key_hash, ())", "()")
    ],
    "observations are stored as in flight before they are enqueued": [
        _engine("polling/enqueue", "self._in_flight.add(page)\n", "pass\n")
    ],
    "an unconfirmed page drops nothing": [_engine("changes/known", "if _is_in_doubt(queued):", "if False:")],
    "enqueuing clears the validator": [
        _engine("state/poll", "self.known_pages, self.validator = (), None", "self.known_pages = ()")
    ],
    "enqueuing clears the page digests": [
        _engine("state/poll", "self.known_pages, self.validator = (), None", "self.validator = None")
    ],
    "an item with a new stamp or version is not known": [
        _engine("changes/known", " and _adds_no_mark(observation, state)", "")
    ],
    "the queue deduplicates by id, never by content": [
        _engine(
            "store/queue", "identifier = message.observation.id if", "identifier = about.key_hash + about.digest if"
        )
    ],
    "every entry of a batch reply is checked": [_engine("backends/aws/queue", 'reply.get("Failed", [])', "[]")],
    "shifting pages are noticed": [
        _engine("source/page_boundaries", "if behind.last is None or behind.last in rows:", "if True:")
    ],
    "the rest of a page that was cut short is kept": [
        _engine("polling/poll", "self._staging.set_aside(passed_on.rest, walk)", "pass")
    ],
    "only the first walk is silent": [_engine("polling/prepare", " and not poll.first_read_done", "")],
    "only what is stamped before the first walk is silent": [
        _engine("polling/prepare", "stamp < poll.first_read_began", "True")
    ],
    "what meets a record is not silent": [
        _engine("changes/decide", "observation.silent and record is None", "observation.silent"),
        _engine("polling/enqueue", "elif observation.silent and _follows", "elif False and _follows"),
    ],
    "a repeated message is delivered again": [
        _engine(
            "delivery/observations",
            "failed = False  #",
            "return  #",
        )
    ],
    "an older stamp is dropped": [_engine("changes/known", "(one.stamp, other.stamp), ", "(None, None), ")],
    "an older version is dropped": [_engine("changes/known", ", (one.version, other.version)", ", (None, None)")],
    "an earlier fetch is dropped": [_engine("changes/decide", "observation.fetched >= meta.fetched", "True")],
    "equal content advances the marks": [
        _engine(
            "delivery/observations",
            'if standing == "equal":\n        return decide.marked(record, observation)',
            'if standing == "equal":\n        return decide.passed_over(record, observation, doubted=False)',
        )
    ],
    "an absence carries the marks from before the second look": [
        _engine("changes/items", "stamp=meta.stamp,\n        version=meta.version,\n", "\n"),
        _engine("polling/sweep", "absence_of(meta, began,", "absence_of(meta, round(self._run.now() * 1e6),"),
    ],
    "a push never revives a deleted record": [_engine("changes/decide", '"newer" if meta.live and (', '"newer" if (')],
    "an absence gets a second look": [
        _engine("polling/sweep", 'self._state.enter("reread")', 'self._state.enter("delete")')
    ],
    "the queue's receive limit is far above the attempts": [
        Edit("template.yaml", "maxReceiveCount: 1000", "maxReceiveCount: 3")
    ],
    "a batch counts each outcome once": [
        _engine("store/batches", "#outcome#{observation_id}", "#outcome#{self._runtime.new_id()}#{observation_id}"),
        _engine("delivery/reports", "states[outcome.key or observation_id]", "states[str(len(states))]"),
    ],
    "a subscription's id is new at every creation": [
        _engine("api/subscriptions", "id=stack.runtime.new_id()", "id=(tenant + name).encode().hex()")
    ],
    "the budget holds in any window": [
        _engine("source/rate_limit", "limit.per + min(limit.per / 10, 1)", "limit.per / 2")
    ],
    "a wait outlasts the run that heard it": [_engine("rate_limiter", "until + 0.001", "0")],
    "a stall raises an alarm": [_engine("watchdog/repair", "status.is_overdue(state, now)", "False")],
    "triggers are announced under start: now": [
        _engine(
            "changes/decide",
            "if not setup.subscription.triggers:",
            'if not setup.subscription.triggers or setup.subscription.start == "now":',
        )
    ],
    "batches are reported": [_engine("delivery/reports", "    if event:\n", "    if False:\n")],
    "a fault in one message does not bring back the others": [
        _engine("backends/aws/worker_host", "batch.delete_what_is_done()", "pass")
    ],
    "the first walk ends": [
        _engine("state/poll", "self.first_read_began = True, None", "self.first_read_began = False, None"),
        _engine("state/poll", "self.first_read_done = True\n", "pass\n"),
    ],
    "a reset does not hide a list that has never been read": [
        _engine("state/parents", "known.in_first_read or known.first_read_fails", "known.in_first_read")
    ],
    "a change log does not undo a push from before a reset": [
        _engine("polling/commands", "    _fit_to_stamps(setup, partition.poll, now)\n", "")
    ],
    "a row that shifting pages may have hidden gets two looks": [
        _engine("state/sweep", "self.current.could_shift or could_shift", "False")
    ],
    "a parent's list is compared again once its items have left the queue": [
        _engine("polling/sweep", "self._run.partition.poll.want_next_tick()", "pass")
    ],
    "one 404 for a listed item is not final": [
        _engine("delivery/details", 'if observation.kind == "suspect":', "if True:"),
    ],
    "a detail that lags its listing is not final": [
        _engine("delivery/details", "and detail_lag.has_lower_version(", "and False and detail_lag.has_lower_version("),
        _engine("delivery/details", "if observation.repeat or not _seems_older(", "if True or not _seems_older("),
    ],
    "a reset forgets the old stamps and versions": [
        _engine("changes/known", "if one.epoch != other.epoch:", "if False:")
    ],
    "a change log that is read again replays no history": [
        _engine("state/poll", 'if self.reread and self.reread.phase != "clear":', "return\n        if self.reread:")
    ],
    "a push of changed fields hides no earlier version": [
        _engine("changes/decide", " or _may_skip_a_version(connector, meta, observation)", "")
    ],
    "every item gets its turn under max_items_per_poll": [
        _engine("polling/poll", "self._staging.set_aside(passed_on.rest, walk)", "return enqueued")
    ],
    "a suspended subscription goes on polling": [
        _engine("polling/poller", "if state.destination.parking_is_full:", "if state.destination.suspended:")
    ],
    "a suspension tries the items that were never refused": [
        _engine("delivery/circuit_breaker", "if now < state.destination.next_trial_at:", "if True:"),
        _engine(
            "delivery/circuit_breaker",
            "[letter.key_hash for letter in parked if letter.key_hash not in refused] or ",
            "",
        ),
    ],
    "a 429 is no failed attempt": [
        _engine(
            "delivery/retries",
            "throttling.note_429(task, error.pause)",
            "throttling.note_429(task, error.pause); raise",
        )
    ],
    "the history keeps an event's earlier attempts": [_engine("store/history", "(*before.attempts, *(", "(*(), *(")],
    "the history's links go on across a delete": [
        _engine("changes/decide", "announcement.timestamp, earlier=record.last_event_id)", "announcement.timestamp)")
    ],
    "a 429 holds all deliveries": [
        _engine("state/destination", "    if not self.throttled_since:\n", "    if True:\n")
    ],
    "polls leave a share of the budget to details": [
        _engine(
            "source/rate_limit", "request_counts.free_at(own, limit.requests // 2, window) if rival_waits else 0", "0"
        ),
        _engine(
            "source/rate_limit", "free_at(own, limit.requests - max(", "free_at(spending.sent, limit.requests - max("
        ),
    ],
    "no more details are queued than the budget can serve": [
        _engine("polling/back_pressure", "if (most := self._most_details) is not None:", "if most := None:")
    ],
    "a changed parent is filed as unsettled": [
        _engine("polling/parents/keeper", "            family.unsettled.add(unsettled)\n", "")
    ],
    "a checkpoint announces the work before a parent's row is written": [
        _engine("polling/parents/keeper", "        run.checkpoint()\n", "")
    ],
    "a parent's row is fenced": [_engine("store/parents", "put(row, _not_after(self._fence))", "put(row)")],
    "a run fences off the parents that an earlier one was about to write": [
        _engine(
            "polling/parents/family", "self.run.stack.runtime.map(self.rows.fence_off, self.state.changing)", "pass"
        )
    ],
    "the parents are counted again after a crash among their writes": [
        _engine("state/parents", "self.changing = ()\n        self.want_census()", "self.changing = ()")
    ],
    "a changed parent's list is owed": [
        _engine("polling/parents/keeper", "if is_wanted:\n", "if is_wanted and not was_live:\n")
    ],
    "a deleted parent's children get a second pass if any were in flight": [
        _engine("polling/parents/deleting", "again=own.sink.has_items_in_flight(fetched)", "again=False")
    ],
    "a new parent's children are announced": [
        _engine("polling/parents/keeper", "else PollState(first_read_done=True)", "else PollState()")
    ],
    "a detail request follows its parent's new name": [
        _engine("delivery/details", "task = task.under(parent)", "pass")
    ],
    "the worker has the last word on a deleted parent's children": [
        _engine("polling/parents/deleting", "suspect=self._worker_decides", "suspect=False")
    ],
    "a renewed grant is saved only over the grant that it renews": [
        _engine("store/live_connection", "only_if=is_same_grant))", "only_if=None))")
    ],
    "a refusal marks only the credentials that met it": [
        _engine("store/live_connection", "refusal, only_if=is_same)", "refusal)")
    ],
    "a renewed grant ends a refusal": [_engine("store/live_connection", 'saving | {"refusal": None}', "saving")],
    "a connection is deleted only if nothing has claimed it meanwhile": [
        _engine("store/named_connections", " & unclaimed)", ")")
    ],
    "the watchdog makes up for a reconnect that started no poll": [
        _engine("watchdog/repair", "and _is_reconnected(stack, state):", "and False:")
    ],
}
