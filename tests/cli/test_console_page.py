"""What the console's page must never get wrong, in Chromium, on a real stack."""

import re
import threading

import pytest
import requests
from playwright.sync_api import expect

from pollhook.client import Client
from pollhook_cli.console import fleet
from pollhook_cli.console.server import serve_console
from testkit.waiting import eventually

QUICK_TIMERS = "const usual = setTimeout; setTimeout = (action, delay) => usual(action, delay / 5)"


class Line(requests.Session):
    """The console's line to the stack. `trouble(request)` may raise, or make a request wait."""

    def __init__(self):
        super().__init__()
        self.trust_env = False
        self.trouble = lambda request: None
        self.mended = threading.Event()

    def send(self, request, **options):
        self.trouble(request)
        return super().send(request, **options)

    def hang(self, _request):
        self.mended.wait(120)

    def fail(self, _request):
        if not self.mended.is_set():
            raise requests.ConnectionError


@pytest.fixture
def line():
    with Line() as line:
        yield line


@pytest.fixture
def page(window, stack, line, monkeypatch):
    """The page's timers run five times as fast, and the list of subscriptions goes stale as much sooner."""
    monkeypatch.setattr(fleet, "_LEAST_SECONDS_KEPT", fleet._LEAST_SECONDS_KEPT / 5)
    with serve_console(Client(url=stack.url, session=line), 0) as link, window.new_page() as page:
        page.add_init_script(QUICK_TIMERS)
        errors = []
        page.on("pageerror", errors.append)
        page.goto(link)
        yield page
        line.mended.set()
        assert errors == []


@pytest.fixture
def items():
    return [{"id": 1, "title": "first"}, {"id": 2, "title": "second"}]


@pytest.fixture
def listed(subscribe, json_server, items):
    """Subscribes to `items`, and waits until they have been read."""

    def subscribed(**settings):
        api = json_server(lambda request: items)
        subscription = subscribe({"request": {"url": api.url}, "items": "body", "primary_key": "id"}, **settings)
        subscription.wait_for_run()
        return subscription

    return subscribed


def show(page, subscription):
    page.get_by_label("Search").fill(subscription.tenant)
    page.get_by_role("link", name=f"{subscription.tenant}/main").click()
    expect(page.locator("#loaded")).to_be_visible()


def test_a_looked_up_record_is_refreshed_and_never_stands_under_another_key(page, listed, items, line):
    show(page, subscription := listed())
    page.get_by_label("Key").fill("1")
    expect(page.locator("#records pre")).to_contain_text("first")
    items[0]["title"] = "edited"
    subscription.post("/poll")
    expect(page.locator("#records pre")).to_contain_text("edited")

    line.trouble = line.fail
    page.get_by_label("Key").fill("2")
    expect(page.locator("#problem")).to_contain_text("cannot reach")
    expect(page.locator("#records")).to_be_hidden()


def test_the_list_of_records_goes_on_after_one_was_opened_and_a_deleted_subscription_says_so(page, listed, items):
    show(page, subscription := listed())
    page.locator("#records a").first.click()
    items.append({"id": 3})
    subscription.catch_up()
    page.go_back()
    expect(page.locator("#records a")).to_have_count(3)

    subscription.stack.call("DELETE", subscription.path)
    expect(page.locator("#gone")).to_be_visible()
    expect(page.locator("#loaded")).to_be_hidden()
    expect(page.locator("#rows a")).to_have_count(0)


def test_a_link_opens_in_a_new_tab_and_a_reload_keeps_the_search(page, listed):
    subscription = listed()
    page.get_by_label("Search").fill(subscription.tenant)
    page.reload()
    expect(page.get_by_label("Search")).to_have_value(subscription.tenant)
    with page.context.expect_page() as opened:
        page.get_by_role("link", name=f"{subscription.tenant}/main").click(button="middle")
    with opened.value as tab:
        tab.bring_to_front()
        expect(tab.locator("#records a")).to_have_count(2)
        assert "key=" not in tab.url


def test_a_large_record_says_that_it_is_cut_and_long_values_and_keys_wrap(page, listed, items):
    keys = [f"https://blog.example.com/a/very/long/path/{'that-goes-on/' * 8}{end}" for end in "ab"]
    items[:] = [{"id": key, "text": "x" * 60_000} for key in keys]
    show(page, listed())
    expect(page.locator("#records code")).to_have_count(2)
    assert page.locator("#records").evaluate("list => list.scrollWidth <= list.clientWidth")
    assert all(
        code.evaluate("code => code.getClientRects().length > 1") for code in page.locator("#records code").all()
    )
    page.get_by_role("link", name=keys[1]).last.click()
    expect(page.locator("#records pre")).to_contain_text(re.compile(r"The first 50,000 of 60,\d+ characters"))
    assert page.locator("#records pre").evaluate("text => text.scrollWidth <= text.clientWidth")


def test_a_paused_subscription_with_dead_letters_is_in_both_filters(page, listed, items):
    items.append({"title": "without a key"})
    (subscription := listed()).post("/pause")
    eventually(lambda: subscription.status()["dead_letters"])
    page.get_by_label("Search").fill(subscription.tenant)
    for group in ("Paused", "Need attention"):
        page.get_by_role("button", name="Healthy").click()
        expect(page.locator("#rows a")).to_have_count(0)
        page.get_by_role("button", name=group).click()
        expect(page.locator("#rows a")).to_have_count(1)


@pytest.mark.parametrize(("trouble", "message"), [("fail", "cannot reach"), ("hang", "not answering")])
def test_a_stack_that_is_down_or_hangs_is_shown_at_any_scroll_position(page, listed, line, trouble, message):
    listed()
    expect(page.locator("#rows a").first).to_be_visible()
    page.set_viewport_size({"width": 1200, "height": 150})
    line.trouble = getattr(line, trouble)
    page.mouse.wheel(0, 1000)
    expect(page.locator("#problem")).to_contain_text(message)
    expect(page.locator("#problem")).to_be_in_viewport()
    expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
    line.mended.set()
    expect(page.locator("#problem")).to_be_hidden()


def test_an_action_shows_that_it_is_pending_and_keeps_the_focus(page, listed, line):
    show(page, listed())
    line.trouble = lambda request: request.method == "POST" and line.hang(request)
    page.get_by_role("button", name="Pause", exact=True).press("Enter")
    expect(page.locator("#toast")).to_have_text("Pause…")
    expect(page.locator("#switch")).to_have_attribute("aria-busy", "true")
    line.mended.set()
    expect(page.get_by_role("button", name="Resume")).to_be_focused()


def test_escape_closes_the_item_and_then_the_subscription(page, listed):
    show(page, subscription := listed())
    page.locator("#records a").first.press("Enter")
    expect(page.locator("#records pre")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#records a")).to_have_count(2)
    page.keyboard.press("Escape")
    expect(page.locator("#subscription")).to_be_hidden()
    expect(page.get_by_role("link", name=f"{subscription.tenant}/main")).to_be_focused()


def test_an_error_has_the_whole_width_of_a_phone(page, listed, items):
    items.append({"title": "without a key"})
    page.set_viewport_size({"width": 400, "height": 800})
    show(page, listed())
    expect(page.locator("#dead-letters p")).to_be_visible()
    assert page.locator("#dead-letters p").bounding_box()["width"] > 300


def test_an_items_events_show_their_attempts_and_can_be_sent_again(page, listed, items, receiver):
    answers = [503]
    receiver.status = lambda event: answers.pop() if answers and event["data"]["key"] == "1" else 200
    subscription = listed(destination=receiver.destination, retry={"delay": "1s"})
    receiver.wait_for(2)
    show(page, subscription)
    expect(page.locator("#caption")).to_contain_text("2 events in the last 1d; 1 had a failed attempt")
    page.get_by_label("Key").fill("1")
    expect(page.locator("#events ol li")).to_contain_text(["HTTP 503", "accepted with HTTP 200"])
    page.get_by_role("link", name="item.created").click()
    expect(page.locator("#events pre")).to_contain_text('"title": "first"')

    page.get_by_role("button", name="Send again").press("Enter")
    first, again = (event for event in receiver.wait_for(3) if event["data"]["key"] == "1")
    assert first == again
    expect(page.locator("#events ol li")).to_have_count(3)
    expect(page.get_by_role("button", name="Send again")).to_be_focused()


def test_failing_deliveries_need_attention_and_a_replay_does_not_hide_them(page, listed, items, receiver):
    receiver.status = lambda event: 502
    subscription = listed(destination=receiver.destination, retry={"delay": "1h"})
    page.get_by_role("button", name="Need attention").click()
    show(page, subscription)
    expect(page.locator("#badges")).to_contain_text("deliveries failing")
    expect(page.locator("#cause")).to_contain_text("HTTP 502")

    items += [{"id": key} for key in range(3, 9)]
    subscription.post("/poll")
    expect(page.locator("#badges")).to_contain_text("suspended")
    page.get_by_role("button", name="Replay all").click()
    expect(page.locator("#toast")).to_contain_text("tried again")
    assert subscription.status()["reason"] == "destination_failing"
    expect(page.locator("#badges")).to_contain_text(re.compile("suspended|deliveries failing"))


def test_the_last_run_has_its_time_and_counts_no_silent_item_and_poll_now_can_say_no(page, listed):
    show(page, subscription := listed(start="now"))
    expect(page.locator("#facts")).to_contain_text("fetched 2, changes 0")
    expect(page.locator("#facts time")).to_have_attribute("datetime", subscription.status()["last_run"]["at"])
    subscription.post("/pause")
    page.get_by_role("button", name="Poll now").click()
    expect(page.locator("#toast")).to_have_text("It cannot poll now: paused on request")
