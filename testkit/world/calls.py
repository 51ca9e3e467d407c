"""The one path that every external call takes: it is recorded, takes time, and may meet a fault."""

from dataclasses import dataclass
from typing import Any

from botocore.exceptions import ReadTimeoutError

from testkit.faults import Fault, aws_error
from testkit.world.kernel import Killed

_READS = ("get_item", "batch_get_item", "query", "scan")


@dataclass(slots=True)
class Call:
    number: int
    at: float
    invocation: Any
    service: str
    """As boto3 names it, or `http`."""
    operation: str
    """As boto3 names it, or the host."""
    request: Any
    reply: Any = None
    fault: Fault | None = None
    lag: float = 0
    """The seconds that the SDK lost before it sent the call again."""
    task_path: tuple = ()
    """Which of the invocation's tasks made the call."""

    @property
    def function(self):
        return self.invocation.name

    @property
    def reads_a_table(self):
        """Whether the call only reads a table. A crash there stores no more than one at the call before it."""
        return self.operation in _READS


class Wire:
    def __init__(self, kernel, chance):
        self._kernel, self._chance = kernel, chance
        self.calls = []
        self.faults = lambda call: None
        self.latency = lambda call: chance.uniform(0.002, 0.02)
        self.stall = lambda call: chance.uniform(46, 100)

    def carry(self, service, operation, request, effect, broken):
        """`effect` is given the fault, for those that only a service can act out. `broken` makes a fault's error."""
        invocation = self._kernel.process
        if invocation is self._kernel.outside:  # a test that looks at the stores
            return effect(None)
        if not invocation.alive:
            raise Killed
        call = Call(
            len(self.calls), self._kernel.now, invocation, service, operation, request, task_path=self._kernel.task_path
        )
        self.calls.append(call)
        call.fault = fault = self.faults(call)
        self._kernel.sleep(self.latency(call))
        self._suffer(call, Fault.CRASH_BEFORE, Fault.STALL_BEFORE)
        if fault is Fault.REFUSED:
            raise broken(fault)
        try:
            call.reply = effect(fault)
            if fault is Fault.REPEATED and service != "http":
                call.lag = self._chance.uniform(0.05, 8)
                self._kernel.sleep(call.lag)
                call.reply = effect(None)
        finally:
            self._suffer(call, Fault.CRASH_AFTER, Fault.STALL_AFTER)
        if fault is Fault.REPLY_LOST:
            raise broken(fault)
        return call.reply

    def _suffer(self, call, crash, stall):
        kernel, invocation = self._kernel, call.invocation
        if call.fault is crash:
            invocation.kill()
            raise Killed
        if call.fault is stall:
            invocation.frozen_until = kernel.now + self.stall(call)
        while kernel.now < invocation.frozen_until:
            kernel.sleep(invocation.frozen_until - kernel.now + 0.001)


class Client:
    """Looks like a boto3 client, for the operations that its service has."""

    def __init__(self, wire, name, service):
        self._wire, self._name, self._service = wire, name, service

    def __getattr__(self, operation):
        perform = getattr(self._service, operation)

        def broken(fault):
            throttled = fault is Fault.REFUSED
            return aws_error("ThrottlingException", operation) if throttled else ReadTimeoutError(endpoint_url="")

        def call(**request):
            return self._wire.carry(self._name, operation, request, lambda fault: perform(request, fault), broken)

        setattr(self, operation, call)
        return call
