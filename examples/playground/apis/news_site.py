"""A site shaped like Hacker News: a list of ids, newest first, and a request for each story."""

import time
from collections import Counter
from pathlib import PurePosixPath

from examples.playground.server import Clock, Server, reply
from pollhook_cli.local.http import Request, Response


class NewsSite(Server):
    def __init__(self, now: Clock = time.time) -> None:
        super().__init__(now)
        self.stories: list[int] = []
        self.not_ready: Counter[int] = Counter()
        """How many more requests for each story get null."""

    def submit(self, count: int) -> None:
        with self.lock:
            self.stories += range(len(self.stories) + 1, len(self.stories) + count + 1)

    def answer(self, request: Request) -> Response:
        if request.path == "/newstories.json":
            return reply(self.stories[::-1][: int(request.query["limitToFirst"])])
        story = int(PurePosixPath(request.path).stem)
        if self.not_ready[story]:
            self.not_ready[story] -= 1
            return reply(None)
        return reply({"id": story, "title": f"Story {story}"})
