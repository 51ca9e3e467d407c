"""The OAuth tokens that a subscription holds at the moment. Stored sealed."""

from pollhook.model.exact_json import digest_of
from pollhook.model.stored import Stored

_REMEMBERED = 20


class Grant(Stored, frozen=True, kw_only=True):
    issued_for: str = ""
    """A digest of the settings that it was obtained with."""
    access: str = ""
    renew_at: float | None = None
    refresh: str | None = None
    spent_given: tuple[str, ...] = ()
    """Fingerprints of refresh tokens that users gave us, and may well give us again."""
    spent_issued: tuple[str, ...] = ()
    wait_until: float = 0
    """The token endpoint has asked for no request before this."""

    def has_spent(self, token: str) -> bool:
        return _fingerprint(token) in self.spent_given + self.spent_issued

    def spending(self, token: str, *, given: bool) -> "Grant":
        field = "spent_given" if given else "spent_issued"
        return self.but(**{field: (_fingerprint(token), *getattr(self, field))[:_REMEMBERED]})


def _fingerprint(token: str) -> str:
    return digest_of(token, size=8)
