"""A fake with a token endpoint."""

from urllib.parse import parse_qsl

from tests.catalogue.fakes.api import FakeApi
from tests.catalogue.fakes.contract import basic, matching, one_of, only
from tests.catalogue.fakes.reply import Reply


class OAuthApi(FakeApi):
    token_path = "/token"
    grant = "refresh_token"
    rotates = False
    refusal = "invalid_client"

    def __init__(self, rows=0):
        self.grants = 0
        self.access_token = None
        self.refresh_token = "refresh-0"
        super().__init__(rows)

    @property
    def config(self):
        return {"base_url": self.url, "token_url": self.url + self.token_path, "client_id": "app"}

    @property
    def secrets(self):
        return {"client_secret": "s3cret", "refresh_token": "refresh-0"}

    def presented_token(self, request):
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return token if scheme == "Bearer" else ""

    def turn_away(self, request):
        if request.path == self.token_path:
            return self.give_token(request)
        return Reply({}, 401) if not self.access_token or self.presented_token(request) != self.access_token else None

    def give_token(self, request):
        matching("application/x-www-form-urlencoded.*", request.headers.get("content-type"))
        form = dict(parse_qsl(request.body.decode()))
        only(form, "refresh_token", "scope", "client_secret", required=["grant_type", "client_id"])
        one_of(form["grant_type"], self.grant)
        client = request.headers.get("authorization") or basic(form["client_id"], form.get("client_secret"))
        if client != basic("app", "s3cret"):
            return Reply({"error": "invalid_client"}, 401)
        if self.grant == "refresh_token":
            one_of(form.get("refresh_token"), self.refresh_token)
        self.grants += 1
        self.access_token = f"access-{self.grants}"
        granted = {"access_token": self.access_token, "expires_in": 3599}
        if self.rotates:
            self.refresh_token = granted["refresh_token"] = f"refresh-{self.grants}"
        return Reply(granted)


class SyncApi(OAuthApi):
    """Hands out a sync token for "everything changed since", which can expire."""

    deletes_found_by = "poll"

    def __init__(self, rows=0):
        self.log = []
        self.oldest_valid = 0
        super().__init__(rows)

    def changed(self, row):
        self.log.append(row.number)

    def expire_sync_tokens(self):
        self.oldest_valid = len(self.log)

    def changed_since(self, position):
        return self.live() if position is None else [self.rows[number] for number in set(self.log[position:])]
