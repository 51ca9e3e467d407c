"""Drafts a client update when a task becomes ready for review, and withdraws it when the task no longer is."""

import os

import requests

from pollhook import Event, Step, handler


@handler
def client_update(event: Event, step: Step) -> None:
    """A draft is named by the event that caused it, so a repeat is harmless and `entered_id` finds it again."""
    drafts, task = f"{os.environ['POLLHOOK_APP_URL']}/drafts", event.data["item"]
    if event.type == "trigger.entered":
        draft = {"task": task["id"], "text": f"{task['title']} is ready for your review."}
        reply = requests.put(f"{drafts}/{event.id}", json=draft, timeout=20)
    else:
        withdrawal = {"task": task["id"], "reason": event.data["reason"]}
        reply = requests.put(f"{drafts}/{event.data['entered_id']}/withdrawal", json=withdrawal, timeout=20)
    reply.raise_for_status()
