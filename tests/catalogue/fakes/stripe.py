from tests.catalogue.fakes.api import FakeApi, newest_first
from tests.catalogue.fakes.contract import one_of, query, whole
from tests.catalogue.fakes.reply import Reply


class Stripe(FakeApi):
    connector = "stripe"
    title = "data.object.description"
    edits_found_by = deletes_found_by = None

    @property
    def secrets(self):
        return {"api_key": "s3cret"}

    def key(self, number):
        return f"evt_{number * 37 % 101}"  # ids do not sort

    def throttled(self):
        return Reply({"error": {"code": "rate_limit"}}, 429), 15

    def answer(self, request):
        asked = query(request, "/v1/events", "created[gte]", "limit", "starting_after")
        since = whole(asked.get("created[gte]", 0), most=10**10)
        rows = sorted((row for row in self.live() if row.created >= since), key=newest_first)
        if "starting_after" in asked:
            ids = [self.key(row.number) for row in rows]
            rows = rows[ids.index(one_of(asked["starting_after"], *ids)) + 1 :]
        size = self.size(asked.get("limit"), 100)
        return Reply({"object": "list", "data": self.show(rows[:size]), "has_more": len(rows) > size})

    def item(self, row):
        return {
            "id": self.key(row.number),
            "created": row.created,
            "pending_webhooks": len(self.served),
            "data": {"object": {"description": row.title}},
        }
