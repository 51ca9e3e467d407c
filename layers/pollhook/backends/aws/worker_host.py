"""Runs the worker for one batch that Lambda has taken from the queue."""

from contextlib import suppress

from pollhook.backends.aws.queue import received
from pollhook.delivery.consumer import Consumer
from pollhook.delivery.destinations.base import Handlers
from pollhook.encoding.exact_json import Json
from pollhook.ports import BackendError, Received
from pollhook.source.http.client import Http
from pollhook.stack import Stack

_FULL_BATCH = 10
_LONG_WAIT, _VERY_LONG_WAIT = 1, 15
_RELEASE_EVERY = 1


def handle_queue_event(stack: Stack, http: Http, handlers: Handlers, event: Json, deadline: float) -> Json:
    """Gives Lambda's partial batch response, which names the messages that are not to be deleted."""
    messages = [received(record, stack.runtime.now()) for record in event["Records"]]
    _report_backlog(stack, messages)
    consumer = Consumer(stack, http, handlers, deadline)
    batch = _Batch(stack, consumer, messages)
    handed_back = batch.consume()
    _report_handed_back(stack, [message for message in messages if message.id in handed_back])
    if consumer.faults:
        # Failing the invocation raises the alarm, but would also bring back what has been delivered.
        batch.delete_what_is_done()
        raise consumer.faults[0]
    return {"batchItemFailures": [{"itemIdentifier": identifier} for identifier in sorted(handed_back)]}


class _Batch:
    """Keeps a slow delivery from holding up the subscriptions that share its batch.

    Lambda deletes messages only when the whole batch has ended, and until then the queue holds back their items' next
    changes. So a batch that goes on for long deletes those that it has dealt with itself.
    """

    def __init__(self, stack: Stack, consumer: Consumer, messages: list[Received]) -> None:
        self._stack, self._consumer, self._messages = stack, consumer, messages
        self._ended: set[str] = set()
        self._receipts_to_delete: set[str] = set()
        self._unreported = set(map(_subscription_id, messages))

    def consume(self) -> set[str]:
        """Gives the ids of the messages that have been handed back to the queue."""
        runtime = self._stack.runtime
        work = runtime.start(lambda: self._consumer.consume(self._messages, self._note_end))
        runtime.join(work, _RELEASE_EVERY)
        while not work.done():
            with suppress(BackendError):  # The next pass tries again, or Lambda deletes them at the end.
                self.delete_what_is_done()
            self._report_tried()
            runtime.join(work, _RELEASE_EVERY)
        self._report_tried()
        return work.result()

    def delete_what_is_done(self) -> None:
        """Deletes the messages that have been dealt with and are not deleted yet. Raises BackendError."""
        self._stack.runtime.map(self._delete, sorted(self._receipts_to_delete))

    def _delete(self, receipt: str) -> None:
        self._stack.queue.acknowledge(receipt)
        self._receipts_to_delete.discard(receipt)

    def _note_end(self, done: list[Received], handed_back: list[Received]) -> None:
        self._receipts_to_delete.update([message.receipt for message in done])
        self._ended.update(message.id for message in done + handed_back)

    def _report_tried(self) -> None:
        """Lets the pollers widen their new windows, for each subscription whose messages have all ended."""
        busy = {_subscription_id(message) for message in self._messages if message.id not in self._ended}
        for identifier in sorted(self._unreported - busy):
            if state := self._consumer.states.get(identifier):
                with suppress(BackendError):  # The poller then goes on within a minute.
                    self._stack.queue_pressures.report_tried(state, self._stack.runtime.now())
        self._unreported = busy


def _report_backlog(stack: Stack, messages: list[Received]) -> None:
    """Has the pollers enqueue less, if this batch shows that the workers cannot keep up.

    Messages also wait while every worker is busy with a slow receiver. But a batch that is not full was the last.
    """
    now, longest = stack.runtime.now(), _LONG_WAIT if len(messages) >= _FULL_BATCH else _VERY_LONG_WAIT
    late = (message for message in messages if not message.is_redelivery and now - message.sent_at > longest)
    for identifier in sorted(set(map(_subscription_id, late))):
        with suppress(BackendError):  # The next batch reports it again.
            stack.queue_pressures.report_backlog(identifier, now)


def _report_handed_back(stack: Stack, messages: list[Received]) -> None:
    """Lets the pollers send more, since a message that waits for a retry is in nobody's way."""
    first_times = sorted(
        (message.sent_at, _subscription_id(message)) for message in messages if not message.is_redelivery
    )
    for identifier, sent_at in {identifier: sent_at for sent_at, identifier in first_times}.items():
        with suppress(BackendError):  # The poller then stops counting them a little later.
            stack.queue_pressures.report_handed_back(identifier, sent_at)


def _subscription_id(message: Received) -> str:
    return message.ordering_key.partition(".")[0]
