from tests.catalogue.fakes.api import FakeApi
from tests.catalogue.fakes.contract import basic, one_of, query, whole
from tests.catalogue.fakes.reply import Reply


class Kinto(FakeApi):
    connector = "kinto"
    deletes_found_by = "poll"

    def __init__(self, rows=0):
        self.last_modified = {}
        super().__init__(rows)

    @property
    def config(self):
        return {"base_url": self.url + "/v1", "bucket": "shop", "collection": "orders", "username": "ada"}

    @property
    def secrets(self):
        return {"password": "s3cret"}

    def changed(self, row):
        self.last_modified[row.number] = max(row.updated * 1000, max(self.last_modified.values(), default=0) + 1)

    def turn_away(self, request):
        return None if request.headers.get("authorization") == basic("ada", "s3cret") else Reply({}, 401)

    def answer(self, request):
        asked = query(request, "/v1/buckets/shop/collections/orders/records", "_since", "_sort", "_limit", "_token")
        sign = 1 if one_of(asked.get("_sort", "-last_modified"), "last_modified", "-last_modified")[0] != "-" else -1
        rows = self.live()
        if "_since" in asked:
            rows = [row for row in self.rows.values() if self.last_modified[row.number] > whole(asked["_since"])]
        size = self.size(asked.get("_limit"), 10_000)
        page, token = self.page(rows, lambda row: sign * self.last_modified[row.number], asked.get("_token"), size)
        headers = {"Next-Page": self.url_like(request, _token=token)} if token else {}
        return Reply({"data": self.show(page)}, headers=headers).with_etag(request)

    def item(self, row):
        rest = {"deleted": True} if row.deleted else {"title": row.title}
        return {"id": str(row.number), "last_modified": self.last_modified[row.number], **rest}
