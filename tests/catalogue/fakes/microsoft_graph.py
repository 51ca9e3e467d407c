from urllib.parse import urlencode

from tests.catalogue.fakes.contract import matching, one_of, query, require
from tests.catalogue.fakes.oauth import SyncApi
from tests.catalogue.fakes.reply import Reply

PATH = "/me/mailFolders/inbox/messages/delta"
FIELDS = ("subject", "from", "toRecipients", "receivedDateTime", "bodyPreview", "isRead", "webLink")


class MicrosoftGraph(SyncApi):
    connector = "microsoft-graph"
    title = "subject"
    rotates = True

    def throttled(self):
        return Reply({"error": {"code": "TooManyRequests"}}, 429, {"Retry-After": "89.5"}), 89

    def answer(self, request):
        asked = query(request, PATH, "$select", "$skiptoken", "$deltatoken")
        require(len(asked) <= 1, "a link already holds the first request's parameters")
        for name in asked.get("$select", "subject").split(","):
            one_of(name, *FIELDS)
        size = self.size(matching(r"odata\.maxpagesize=(\d+)", request.headers.get("prefer"))[1], 1000)
        since = self.redeem(asked["$deltatoken"]) if "$deltatoken" in asked else None
        if since is not None and since < self.oldest_valid:
            return Reply({"error": {"code": "syncStateNotFound"}}, 400)
        walk = self.redeem(asked["$skiptoken"]) if "$skiptoken" in asked else {"since": since, "until": len(self.log)}
        page, after = self.page(self.changed_since(walk["since"]), lambda row: row.number, walk.get("after"), size)
        value = self.show(page)
        for row, item in zip(page, value, strict=True):
            if row.edits and walk["since"] is not None:
                item.pop("bodyPreview", None)  # an update holds only what changed
        if after:
            return Reply({"value": value, "@odata.nextLink": self._link("$skiptoken", walk | {"after": after})})
        return Reply({"value": value, "@odata.deltaLink": self._link("$deltatoken", walk["until"])})

    def _link(self, name, meaning):
        return f"{self.url}{PATH}?{urlencode({name: self.token(meaning)}, safe='$')}"

    def item(self, row):
        rest = {"@removed": {"reason": "deleted"}} if row.deleted else {"subject": row.title, "bodyPreview": "Hello"}
        return {"id": str(row.number), **rest}
