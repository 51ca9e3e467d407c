from decimal import Decimal

from tests.catalogue.fakes.api import FakeApi, newest_first
from tests.catalogue.fakes.contract import matching, one_of, query
from tests.catalogue.fakes.reply import Reply


class Slack(FakeApi):
    connector = "slack"
    title = "text"
    edits_found_by = "sweep"
    refusal = "invalid_auth"

    @property
    def config(self):
        return super().config | {"channel": "C1"}

    def key(self, number):
        return f"{self.rows[number].created}.{number:04}00"

    def turn_away(self, request):
        return super().turn_away(request) and Reply({"ok": False, "error": "invalid_auth"})

    def throttled(self):
        return Reply({"ok": False, "error": "ratelimited"}, 429, {"Retry-After": "90"}), 90

    def answer(self, request):
        asked = query(request, "/conversations.history", "oldest", "inclusive", "limit", "cursor", required=["channel"])
        one_of(asked["channel"], "C1")
        inclusive = one_of(asked.get("inclusive", "false"), "true", "false") == "true"
        oldest = Decimal(matching(r"\d{1,10}(\.\d{1,6})?", asked.get("oldest", "0"))[0])
        rows = [
            row for row in self.live() if (ts := Decimal(self.key(row.number))) > oldest or (inclusive and ts == oldest)
        ]
        order = (lambda row: (row.created, row.number)) if "oldest" in asked else newest_first
        page, cursor = self.page(rows, order, asked.get("cursor"), self.size(asked.get("limit"), 999))
        messages = self.show(sorted(page, key=newest_first))
        paging = {"has_more": bool(cursor), "response_metadata": {"next_cursor": cursor or ""}}
        return Reply({"ok": True, "messages": messages, **paging})

    def item(self, row):
        return {"type": "message", "ts": self.key(row.number), "text": row.title}
