"""Every order arrives once, whatever the shop's API does."""

from examples.playground.apis.shop import TOKEN, Shop, too_many_requests
from examples.playground.server import reply
from examples.playground.stage import Stage


def play(stage: Stage[Shop]) -> None:
    shop = stage.api

    def deliver_orders(count: int, *, seconds_ago: float = 0) -> None:
        shop.take_orders(count, seconds_ago=seconds_ago)
        stage.poll()
        stage.wait_for(len(shop.orders))

    with stage.scene("The shop has no orders yet: an empty page"):
        stage.subscribe({"token": TOKEN})

    with stage.scene("Nothing has changed: the ETag gets a 304"):
        stage.poll()
        stage.wait_until(lambda: 304 in shop.statuses())

    with stage.scene("Two orders come in, and the API says to wait a second"):
        shop.mishaps.append(too_many_requests(1))
        deliver_orders(2)

    with stage.scene("Another order, and the API stumbles"):
        shop.mishaps.append(reply({"error": "internal error"}, 500))
        deliver_orders(1)

    with stage.scene("An order shows up 90 seconds after its stamp, behind the cursor"):
        deliver_orders(1, seconds_ago=90)

    with stage.scene("Thirty orders share one stamp, and a page holds 25"):
        deliver_orders(30)
