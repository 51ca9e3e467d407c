"""Each message arrives once and in order, by unreliable webhooks or by long polling."""

from examples.playground.apis.chat_service import SECRETS, ChatService, Fate
from examples.playground.stage import ROUTE, Stage

_FATES: list[Fate] = ["sent", "sent", "swapped", "sent", "sent", "repeated", "sent", "sent", "lost"]


def play(stage: Stage[ChatService]) -> None:
    chat, push_url = stage.api, f"{stage.stack.url}/v1/push/acme/example"

    with stage.scene("The channel's history is not announced"):
        chat.post("An old message")
        stage.subscribe(SECRETS)

    with stage.scene("A webhook starts a poll at once"):
        chat.send_webhook = lambda body, headers: stage.session.post(push_url, body, headers=headers).raise_for_status()
        chat.post("Hello")
        stage.wait_for(1)

    with stage.scene("A third of the webhooks are swapped, repeated or lost"):
        *fates, last_fate = _FATES
        for fate in fates:
            chat.post(f"Its webhook was {fate}", fate)
        stage.wait_for(1 + len(fates))
        chat.post(f"Its webhook was {last_fate}, so it waited for the schedule", last_fate)
        stage.poll()
        stage.wait_for(2 + len(fates))

    with stage.scene("The long-poll variant needs no webhooks: the API holds each request until there is a message"):
        chat.send_webhook = lambda body, headers: None
        stage.call("DELETE", ROUTE)
        stage.subscribe(SECRETS, "long-poll.yaml")
        for text in ("Anyone there?", "That was quick"):
            received = len(stage.app.received())
            stage.wait_until(lambda: chat.holding)
            chat.post(text)
            stage.wait_for(received + 1)
