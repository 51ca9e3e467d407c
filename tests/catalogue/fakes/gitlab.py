from tests.catalogue.fakes.api import FakeApi, by_update, newest_first
from tests.catalogue.fakes.contract import instant, iso, one_of, query
from tests.catalogue.fakes.reply import Reply


class GitLab(FakeApi):
    connector = "gitlab-issues"

    @property
    def config(self):
        return {"base_url": self.url + "/api/v4", "project": "acme/shop"}

    def turn_away(self, request):
        return None if request.headers.get("private-token") == "s3cret" else Reply({"message": "401 Unauthorized"}, 401)

    def answer(self, request):
        path = "/api/v4/projects/acme%2Fshop/issues"
        asked = query(request, path, "order_by", "sort", "updated_after", "per_page", "page")
        orders = {("updated_at", "asc"): by_update, ("created_at", "desc"): newest_first}
        order = orders[one_of((asked.get("order_by", "created_at"), asked.get("sort", "desc")), *orders)]
        since = instant(asked.get("updated_after", iso(0)))
        rows = sorted((row for row in self.live() if row.updated + 0.125 >= since), key=order)
        return self.numbered_page(request, rows, self.size(asked.get("per_page"), 100)).with_etag(request)

    def item(self, row):
        stamp = iso(row.updated + 0.125, "milliseconds")
        return {"id": row.number, "iid": row.number + 100, "title": row.title, "updated_at": stamp}
