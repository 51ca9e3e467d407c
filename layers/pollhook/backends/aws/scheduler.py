"""The Scheduler port on EventBridge Scheduler and Lambda's asynchronous calls."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from pollhook.backends.aws.clients import Clients, Service
from pollhook.backends.aws.cron import scheduler_expression
from pollhook.backends.aws.settings import AwsSettings
from pollhook.config.cron import Cron
from pollhook.encoding.stamps import as_iso
from pollhook.encoding.stored import FORMAT, Stored, encode
from pollhook.ports import Recurrence
from pollhook.runtime import Runtime
from pollhook.units import MINUTE

_MOST_HOPS = 12
"""After this many runs in a row have called the next directly, one goes through a schedule, which bounds a runaway."""


class PollerInput(Stored, frozen=True, kw_only=True):
    """The event with which either poller function is called."""

    v: int
    id: str
    tick: bool = False
    large: bool = False
    """Whether it is for the large poller."""
    hops: int = 0
    """How many runs in a row have called the next one directly."""


class WatchdogInput(Stored, frozen=True, kw_only=True):
    """The event with which the watchdog function is called."""

    v: int = FORMAT
    purge: tuple[str, ...] = ()
    """Subscriptions that have just been deleted. Without any, the watchdog looks at the whole fleet."""


class AwsScheduler:
    """Starts a run by the subscription's own schedule, by a one-time schedule, or by a direct call."""

    shortest_period: float = MINUTE

    def __init__(self, clients: Clients, settings: AwsSettings, runtime: Runtime, hops: int = 0) -> None:
        """`hops` is the count that a run which this calls directly will get."""
        self._scheduler, self._lambda = Service(clients, "scheduler"), Service(clients, "lambda")
        self._settings, self._runtime, self._hops = settings, runtime, hops

    def every(self, identifier: str, recurrence: Recurrence) -> None:
        # An update replaces the whole schedule, so the whole request is built each time.
        request = self._request(identifier, PollerInput(v=FORMAT, id=identifier, tick=True))
        if recurrence.cron:
            request["ScheduleExpression"] = scheduler_expression(Cron(recurrence.cron))
            request["ScheduleExpressionTimezone"] = recurrence.timezone
        else:
            minutes = int(recurrence.period // MINUTE)
            request["ScheduleExpression"] = f"rate({minutes} minute{'s' * (minutes > 1)})"
            request["StartDate"] = datetime.fromtimestamp(recurrence.first_at, UTC)
        if self._scheduler.call_unless("ConflictException", "create_schedule", **request) is not None:
            return
        if self._scheduler.call_unless("ResourceNotFoundException", "update_schedule", **request) is None:
            self._scheduler.call("create_schedule", **request)  # A pause has deleted it between the two calls.

    def cancel(self, identifier: str) -> None:
        request = {"Name": identifier, "GroupName": self._settings.schedule_group}
        self._scheduler.call_unless("ResourceNotFoundException", "delete_schedule", **request)

    def earliest(self, wanted: float, now: float) -> float:
        if wanted <= now and self._hops <= _MOST_HOPS:
            return now
        return max(wanted, now + self._settings.follow_up_lead_seconds)

    def at(self, identifier: str, moment: float) -> None:
        # Each follow-up has a name of its own, because one that is reused could race with its own deletion.
        request = self._request(f"{identifier}-{math.ceil(moment)}", PollerInput(v=FORMAT, id=identifier))
        request["ScheduleExpression"] = f"at({as_iso(math.ceil(moment)).removesuffix('Z')})"
        self._scheduler.call_unless("ConflictException", "create_schedule", **request, ActionAfterCompletion="DELETE")

    def now(self, identifier: str, *, tick: bool = False, large: bool = False) -> None:
        if self._hops <= _MOST_HOPS:
            arn = self._settings.large_poller_arn if large else self._settings.poller_arn
            self._invoke(arn, PollerInput(v=FORMAT, id=identifier, tick=tick, large=large, hops=self._hops))
        else:
            self.at(identifier, self._runtime.now() + self._settings.follow_up_lead_seconds)

    def start_watchdog(self, purge: Sequence[str] = ()) -> None:
        self._invoke(self._settings.watchdog_arn, WatchdogInput(purge=tuple(purge)))

    def _invoke(self, arn: str, payload: Stored) -> None:
        self._lambda.call("invoke", FunctionName=arn, InvocationType="Event", Payload=encode(payload))

    def _request(self, name: str, payload: PollerInput) -> dict[str, Any]:
        settings = self._settings
        target = {
            "Arn": settings.poller_arn,
            "RoleArn": settings.scheduler_role_arn,
            "Input": encode(payload).decode(),
            "RetryPolicy": {"MaximumRetryAttempts": 3, "MaximumEventAgeInSeconds": 300},
            "DeadLetterConfig": {"Arn": settings.scheduler_dlq_arn},
        }
        window = {"Mode": "OFF"}
        return {"Name": name, "GroupName": settings.schedule_group, "FlexibleTimeWindow": window, "Target": target}
