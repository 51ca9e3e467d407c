"""Servers that answer in a set time."""

import time
from collections.abc import Callable

from pollhook_cli.local.http import Request, Response

Answer = Callable[[Request], Response]


def taking(seconds: float, answer: Answer) -> Answer:
    """The time that `answer` itself needs is part of those seconds."""

    def answer_in_time(request: Request) -> Response:
        due = time.monotonic() + seconds
        response = answer(request)
        if (left := due - time.monotonic()) > 0:
            time.sleep(left)
        return response

    return answer_in_time
