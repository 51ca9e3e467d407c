"""The gitea and rss connectors against a real Gitea."""

import time

import pytest

from tests.real.proxy import Proxy


def test_issues_created_edited_and_deleted_during_a_walk_all_arrive(gitea, servers, subscribe, receiver):
    repo = gitea.new_repo()
    issues = {number: repo.create(f"Issue {number}") for number in range(1, 121)}  # three pages, newest first
    deleted = []

    def delete_from_the_page_just_read():  # which moves the next page's first issue out of sight
        repo.delete(110)
        deleted.append(str(issues.pop(110)["id"]))

    def create_and_edit():
        issues[121] = repo.create("Issue 121")
        issues[115] = repo.edit(115, title="Edited behind the walk")
        issues[3] = repo.edit(3, title="Edited ahead of the walk", state="closed")

    proxy = servers.enter_context(Proxy(gitea.url, {2: delete_from_the_page_just_read, 4: create_and_edit}))
    config = repo.config | {"base_url": proxy.url}
    subscription = subscribe("gitea", config=config, secrets=repo.secrets, destination=receiver.destination)
    subscription.catch_up()
    subscription.catch_up("/sweep")

    titles = {event["data"]["key"]: event["data"]["item"]["title"] for event in receiver.events}
    assert titles == {str(issue["id"]): issue["title"] for issue in issues.values()} | {deleted[0]: "Issue 110"}
    assert sorted(receiver.changes()) == sorted(
        [
            *(("item.created", key) for key in titles),
            ("item.updated", str(issues[115]["id"])),
            ("item.deleted", deleted[0]),
        ]
    )


def test_a_delete_during_a_walk_hides_no_issue_from_that_walk(gitea, servers, subscribe, receiver):
    """The next poll would find a hidden issue only while it is within the lookback."""
    repo = gitea.new_repo()
    keys = [str(repo.create(f"Issue {number}")["id"]) for number in range(1, 53)]
    proxy = servers.enter_context(Proxy(gitea.url, {2: lambda: repo.delete(40)}))
    config = repo.config | {"base_url": proxy.url}
    subscribe("gitea", config=config, secrets=repo.secrets, destination=receiver.destination)

    receiver.wait_for(len(keys))
    assert sorted(receiver.changes()) == sorted(("item.created", key) for key in keys)


def test_start_now_announces_only_what_changes_later(gitea, subscribe, receiver):
    repo = gitea.new_repo()
    issue = repo.create("Old")
    time.sleep(1)  # stamps and the Date header are whole seconds
    subscription = subscribe(
        "gitea", config=repo.config, secrets=repo.secrets, start="now", destination=receiver.destination
    )
    subscription.catch_up()
    repo.edit(1, title="New")
    subscription.catch_up()

    assert receiver.changes() == [("item.updated", str(issue["id"]))]
    assert receiver.events[0]["data"]["previous"]["title"] == "Old"


@pytest.mark.parametrize("extension", ["rss", "atom"])
def test_a_repository_feed_announces_each_entry_once(gitea, subscribe, receiver, extension):
    repo = gitea.new_repo()
    url = "{base_url}/{owner}/{repo}.".format(**repo.config) + extension
    subscription = subscribe("rss", config={"url": url}, destination=receiver.destination)
    subscription.catch_up()
    repo.create("News")
    subscription.catch_up()

    links = [event["data"]["item"]["link"] for event in receiver.events]
    assert [link for link in links if "/issues/" in link] == [url.removesuffix(f".{extension}") + "/issues/1"]
    assert {change for change, _ in receiver.changes()} == {"item.created"}
