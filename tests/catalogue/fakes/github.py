from tests.catalogue.fakes.api import FakeApi, by_update, newest_first
from tests.catalogue.fakes.contract import instant, iso, one_of, query, require
from tests.catalogue.fakes.reply import Reply


class GitHub(FakeApi):
    connector = "github-issues"
    renamed = False

    @property
    def config(self):
        return super().config | {"owner": "acme", "repo": "shop"}

    def throttled(self):
        return Reply(
            {"message": "You have exceeded a secondary rate limit."}, 403, {"X-RateLimit-Remaining": "4000"}
        ), 60

    def answer(self, request):
        if self.renamed and request.path == "/repos/acme/shop/issues":
            return Reply({}, 301, {"Location": self.url_like(request).replace("repos/acme/shop", "repositories/7")})
        path = "/repositories/7/issues" if self.renamed else "/repos/acme/shop/issues"
        asked = query(request, path, "state", "sort", "direction", "since", "per_page", "after")
        require(request.headers.get("user-agent"), "no User-Agent")
        one_of(request.headers.get("accept"), "application/vnd.github+json")
        state = one_of(asked.get("state", "open"), "open", "closed", "all")
        orders = {("updated", "asc"): by_update, ("created", "desc"): newest_first}
        order = orders[one_of((asked.get("sort", "created"), asked.get("direction", "desc")), *orders)]
        since = instant(asked.get("since", iso(0)))
        rows = [row for row in self.live() if row.updated >= since and state in ("all", self.item(row)["state"])]
        page, after = self.page(rows, order, asked.get("after"), self.size(asked.get("per_page"), 100))
        return Reply(self.show(page), headers=self.link(request, after=after) if after else {}).with_etag(request)

    def item(self, row):
        state = "closed" if row.number % 2 else "open"
        return {"id": row.number, "title": row.title, "state": state, "updated_at": iso(row.updated), **row.extra}
