"""Five stories a poll, two steps for each, and a digest."""

from examples.playground.apis.news_site import NewsSite
from examples.playground.stage import Stage


def play(stage: Stage[NewsSite]) -> None:
    site = stage.api

    with stage.scene("Seven stories are listed. The first poll takes five"):
        site.submit(7)
        stage.subscribe({})
        stage.wait_for(1, "/digests")

    with stage.scene("The next takes the rest. Story 2 can be read at the third attempt, and story 1 never"):
        site.not_ready.update({2: 2, 1: 100})
        stage.poll()
        stage.wait_for(2, "/digests")
