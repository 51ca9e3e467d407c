from tests.catalogue.fakes.contract import query, require
from tests.catalogue.fakes.oauth import SyncApi
from tests.catalogue.fakes.reply import Reply


def _error(status, reason):
    return Reply({"error": {"code": status, "errors": [{"reason": reason}]}}, status)


class GoogleCalendar(SyncApi):
    connector = "google-calendar"
    title = "summary"

    def throttled(self):
        return _error(403, "rateLimitExceeded"), 15

    def answer(self, request):
        asked = query(request, "/calendars/primary/events", "syncToken", "pageToken", "maxResults")
        size = self.size(asked.get("maxResults"), 2500)
        since = self.redeem(asked["syncToken"]) if "syncToken" in asked else None
        if since is not None and since < self.oldest_valid:
            return _error(410, "fullSyncRequired")
        walk = self.redeem(asked["pageToken"]) if "pageToken" in asked else {"since": since, "until": len(self.log)}
        require(walk["since"] == since, "a pageToken needs the same syncToken beside it")
        if walk.get("gap"):  # an empty page is not the end
            return Reply({"items": [], "nextPageToken": self.token(walk | {"gap": False})})
        page, after = self.page(self.changed_since(since), lambda row: -row.number, walk.get("after"), size)
        if after:
            return Reply({"items": self.show(page), "nextPageToken": self.token(walk | {"after": after, "gap": True})})
        return Reply({"items": self.show(page), "nextSyncToken": self.token(walk["until"])})

    def item(self, row):
        rest = {"status": "cancelled"} if row.deleted else {"status": "confirmed", "summary": row.title}
        return {"id": str(row.number), **rest}
