"""The destination: it notes every attempt, and fails some during the storm."""

from dataclasses import dataclass

from tests.simulation.world import Request, Response


@dataclass
class Attempt:
    at: float
    request: Request
    event: dict
    accepted: bool = False
    ended: float = 0


class Receiver:
    def __init__(self, scenario, world, chance):
        self._trouble, self._world, self._chance = scenario.destination_trouble, world, chance
        self._down_from = world.now + chance.uniform(-0.5, 0.7) * scenario.storm
        self.attempts, self.stormy = [], True

    def __call__(self, request):
        self.attempts.append(attempt := Attempt(self._world.now, request, request.json))
        self._world.sleep(self._chance.uniform(0.01, 0.3))
        status = self._status() if self.stormy else 204
        attempt.accepted, attempt.ended = status == 204, self._world.now
        return Response(status, b"")

    def _status(self):
        if self._trouble == "flaky":
            return self._chance.choice((204, 204, 204, 500, 422))
        if self._trouble and self._world.now > self._down_from:
            return 410 if self._trouble == "gone" else 503
        return 204
