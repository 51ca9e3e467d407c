from tests.catalogue.fakes.api import FakeApi
from tests.catalogue.fakes.contract import query, whole
from tests.catalogue.fakes.reply import Reply

PATH = "/bot123:s3cret/getUpdates"


def error(status, description, **rest):
    return Reply({"ok": False, "error_code": status, "description": description, **rest}, status)


class Telegram(FakeApi):
    connector = "telegram"
    title = "message.text"
    edits_found_by = deletes_found_by = None
    refusal = "Unauthorized"

    @property
    def secrets(self):
        return {"token": "123:s3cret"}

    def turn_away(self, request):
        return None if request.path == PATH else error(401, "Unauthorized")

    def throttled(self):
        return error(429, "Too Many Requests", parameters={"retry_after": 90}), 90

    def answer(self, request):
        asked = query(request, PATH, "offset", "limit", "timeout")
        whole(asked.get("timeout", 0), most=50)
        offset = whole(asked.get("offset", 0))
        if self.rows and offset <= max(self.rows) + 1:  # an offset beyond the queue is ignored
            self.rows = {number: row for number, row in self.rows.items() if number >= offset}
        return Reply({"ok": True, "result": self.show(self.live()[: self.size(asked.get("limit"), 100)])})

    def item(self, row):
        return {"update_id": row.number, "message": {"date": row.created, "text": row.title}}
