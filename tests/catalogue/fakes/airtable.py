from tests.catalogue.fakes.api import FakeApi
from tests.catalogue.fakes.contract import instant, iso, matching, query
from tests.catalogue.fakes.reply import Reply


class Airtable(FakeApi):
    connector = "airtable"
    title = "fields.Name"

    @property
    def config(self):
        return super().config | {"base": "app1", "table": "Open orders"}

    def throttled(self):
        return Reply({"errors": [{"error": "RATE_LIMIT_REACHED"}]}, 429), 30

    def answer(self, request):
        asked = query(request, "/v0/app1/Open%20orders", "filterByFormula", "pageSize", "offset")
        rows = self.live()
        if "filterByFormula" in asked:
            after = instant(matching(r"IS_AFTER\(LAST_MODIFIED_TIME\(\),'(.*)'\)", asked["filterByFormula"])[1])
            rows = [row for row in rows if row.updated > after]
        size = self.size(asked.get("pageSize"), 100)
        page, offset = self.page(rows, lambda row: row.number * 37 % 101, asked.get("offset"), size)
        return Reply({"records": self.show(page)} | ({"offset": offset} if offset else {}))

    def item(self, row):
        photos = [{"id": "att1", "url": f"https://files.example/{len(self.served)}"}]
        fields = {"Name": row.title, "Photos": photos, **row.extra}
        return {"id": str(row.number), "createdTime": iso(row.created, "milliseconds"), "fields": fields}
