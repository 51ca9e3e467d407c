"""One run for one subscription, started by its schedule, a follow-up or the API."""

from functools import cache
from typing import Any

import msgspec

from pollhook.aws.launcher import PollerInput
from pollhook.aws.stack import deployed
from pollhook.outbound.client import Client
from pollhook.poller.run import run_poller


@cache
def _http() -> Client:
    return Client(deployed().settings.networks)


def handler(event: dict[str, Any], _context: object) -> None:
    run_poller(deployed(), _http(), msgspec.convert(event, PollerInput))
