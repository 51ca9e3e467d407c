"""Inbound webhooks."""

from typing import Any

from pollhook.aws.stack import deployed
from pollhook.ingress.pushes import receive


def handler(event: dict[str, Any], _context: object) -> Any:
    return receive(deployed(), event).for_gateway()
