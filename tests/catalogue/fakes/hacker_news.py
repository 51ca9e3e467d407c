from tests.catalogue.fakes.api import FakeApi, newest_first
from tests.catalogue.fakes.contract import matching, query
from tests.catalogue.fakes.reply import Reply


class HackerNews(FakeApi):
    connector = "hacker-news"
    edits_found_by = deletes_found_by = None

    @property
    def secrets(self):
        return {}

    def turn_away(self, request):
        return None

    def answer(self, request):
        path = matching(r"/newstories\.json|/item/(\d+)\.json", request.path)
        query(request, path[0])
        if not path[1]:
            return Reply([row.number for row in sorted(self.live(), key=newest_first)])
        row = self.rows.get(int(path[1]))
        return Reply(self.show([row])[0] if row else b"null")

    def item(self, row):
        return {"id": row.number, "type": "story", "time": row.created, "title": row.title, **row.extra}
