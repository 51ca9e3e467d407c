from tests.catalogue.fakes.api import FakeApi, by_update
from tests.catalogue.fakes.contract import instant, iso, json_body, one_of, only
from tests.catalogue.fakes.reply import Reply


class Notion(FakeApi):
    connector = "notion"
    title = "properties.Name.title[0].plain_text"
    most_results = 10_000

    @property
    def config(self):
        return super().config | {"data_source": "d1"}

    def now(self):
        return super().now() // 60 * 60

    def throttled(self):
        return Reply({"object": "error", "status": 529}, 529, {"Retry-After": "90"}), 90

    def answer(self, request):
        asked = json_body(
            request, "/v1/data_sources/d1/query", "page_size", "start_cursor", required=["filter", "sorts"]
        )
        one_of(request.headers.get("notion-version"), "2025-09-03")
        one_of(asked["sorts"], [{"timestamp": "last_edited_time", "direction": "ascending"}])
        rule = only(asked["filter"], required=["timestamp", "last_edited_time"])
        one_of(rule["timestamp"], "last_edited_time")
        since = instant(only(rule["last_edited_time"], required=["on_or_after"])["on_or_after"])
        rows = sorted((row for row in self.live() if row.updated >= since), key=by_update)
        size = self.size(asked.get("page_size"), 100)
        page, cursor = self.page(rows[: self.most_results], by_update, asked.get("start_cursor"), size)
        status = {"request_status": {"type": "incomplete"}} if len(rows) > self.most_results else {}
        return Reply({"results": self.show(page), "next_cursor": cursor, "has_more": bool(cursor), **status})

    def item(self, row):
        signed = {"name": "plan.pdf", "file": {"url": f"https://files.example/plan.pdf?sig={len(self.served)}"}}
        properties = {"Name": {"title": [{"plain_text": row.title}]}, "Files": {"files": [signed]}}
        return {"id": str(row.number), "last_edited_time": iso(row.updated, "milliseconds"), "properties": properties}
