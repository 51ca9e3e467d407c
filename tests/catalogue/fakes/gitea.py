from tests.catalogue.fakes.api import FakeApi, newest_first
from tests.catalogue.fakes.contract import instant, iso, one_of, query
from tests.catalogue.fakes.reply import Reply


class Gitea(FakeApi):
    connector = "gitea"

    @property
    def config(self):
        return super().config | {"owner": "acme", "repo": "shop"}

    def turn_away(self, request):
        return None if request.headers.get("authorization") == "token s3cret" else Reply({}, 401)

    def answer(self, request):
        asked = query(request, "/api/v1/repos/acme/shop/issues", "state", "type", "since", "limit", "page")
        state = one_of(asked.get("state", "open"), "open", "closed", "all")
        with_pulls = one_of(asked.get("type"), "issues", None) is None
        since = instant(asked.get("since", iso(0)))
        rows = [row for row in self.live() if row.updated >= since and state in ("all", self.item(row)["state"])]
        rows = sorted((row for row in rows if with_pulls or "pull_request" not in row.extra), key=newest_first)
        return self.numbered_page(request, rows, self.size(asked.get("limit"), 50))

    def item(self, row):
        return {
            "id": row.number,
            "title": row.title,
            "state": "closed" if row.number % 2 else "open",
            "user": {"login": "ada", "followers_count": len(self.served)},
            "updated_at": iso(row.updated),
            **row.extra,
        }
