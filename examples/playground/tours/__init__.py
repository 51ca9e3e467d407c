"""For each example, a short story of what happens at its API."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from examples.playground.apis.chat_service import ChatService
from examples.playground.apis.news_site import NewsSite
from examples.playground.apis.notes_service import NotesService
from examples.playground.apis.project_tool import ProjectTool
from examples.playground.apis.shop import Shop
from examples.playground.server import Server
from examples.playground.stage import Stage, staged
from examples.playground.tours import chat_gateway, client_review, hacker_news, orders, per_user_sync
from pollhook_cli.output import say

TOURS: dict[str, tuple[Callable[[], Server], Callable[[Stage[Any]], None]]] = {
    "orders": (Shop, orders.play),
    "client-review": (ProjectTool, client_review.play),
    "hacker-news": (NewsSite, hacker_news.play),
    "per-user-sync": (NotesService, per_user_sync.play),
    "chat-gateway": (ChatService, chat_gateway.play),
}


@contextmanager
def played(example: str) -> Iterator[Stage[Any]]:
    """Plays the story, and keeps its stage up for the length of the block."""
    new_api, play = TOURS[example]
    say("Starting the stack on this machine...", "dim")
    with staged(example, new_api()) as stage:
        play(stage)
        yield stage
