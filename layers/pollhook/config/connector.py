"""A connector describes one list endpoint."""

import re
from collections.abc import Collection, Container, Iterator
from typing import Annotated, Literal

from msgspec import Meta

from pollhook.config.cron import Cron
from pollhook.config.expressions import ConfigExpression, Expression, PrimaryKey, ResponseExpression
from pollhook.config.for_each import ForEach
from pollhook.config.placeholders import has_fixed_origin, placeholders
from pollhook.config.request import Detail, HeaderName, RateLimit, Request, RequestChanges
from pollhook.config.sections import Duration, FieldError, SecretName, Section, Zone, out_of_range
from pollhook.encoding.exact_json import Json
from pollhook.source.auth import AnyAuth
from pollhook.source.auth.base import Auth
from pollhook.source.cursors import AnyCursor
from pollhook.source.cursors.base import Cursor, Order
from pollhook.source.formats import FORMATS, FormatName
from pollhook.source.formats.base import Format
from pollhook.source.pagination import AnyPagination
from pollhook.source.pagination.base import Pagination
from pollhook.source.walk import Query
from pollhook.units import DAY

_MORE_THAN_A_NAME = re.compile(r"\{\{\s*(config|secrets|parent|cursor|cursor_end|page|key)\b(?![\w.-]*\s*\}\})")
OriginPattern = Annotated[str, Meta(pattern=r"^https?://((\*\.)?[A-Za-z0-9.-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]+)?/?$")]


class ResponseRule(Section, frozen=True):
    when: ResponseExpression
    then: Literal["wait", "retry", "reset", "truncated", "empty", "new_token", "fail"]
    message: Annotated[ResponseExpression | None, Meta(description="The cause, as the status shows it.")] = None
    seconds: Annotated[ResponseExpression | None, Meta(description="How long to wait.")] = None


class Sweep(Section, frozen=True):
    """A read without the cursor, which finds deletes and the changes that the cursor missed."""

    every: Duration | None = None
    cron: Cron | None = None
    timezone: Zone = Zone()
    request: RequestChanges = RequestChanges()
    covers: Annotated[
        Expression | None, Meta(description="The records that this read must contain. By default, all.")
    ] = None
    since: Annotated[Duration | None, Meta(description="Read and cover only this far back.")] = None

    def field_errors(self) -> Iterator[FieldError]:
        if (self.every is None) == (self.cron is None):
            yield "", "give either every or cron"
        yield from out_of_range("every", self.every, 1, 366 * DAY)


class StandardWebhooks(Section, frozen=True, tag="standard_webhooks"):
    secret: str


class HmacSha256(Section, frozen=True, tag="hmac_sha256"):
    secret: str
    header: HeaderName
    prefix: Annotated[str, Meta(description="What stands before the signature, such as `sha256=`.")] = ""
    encoding: Literal["hex", "base64"] = "hex"


class Push(Section, frozen=True):
    """The API's own webhooks."""

    verify: StandardWebhooks | HmacSha256
    challenge: Annotated[ResponseExpression | None, Meta(description="What to echo in a handshake.")] = None
    items: Annotated[
        ResponseExpression | None, Meta(description="The items in a push. Without it, a push starts a poll.")
    ] = None


class Account(Section, frozen=True):
    """Says whose credentials a connection has. The request is made whenever they change."""

    request: Request
    id: Annotated[ResponseExpression, Meta(description="What identifies the account, such as `body.id`.")]

    def field_errors(self) -> Iterator[FieldError]:
        for name in placeholders(self.request.templates()):
            if not re.fullmatch(r"(config|secrets)\.[\w-]+", name):
                yield "request", f"unknown placeholder {{{{ {name} }}}}. Here there are config.NAME, secrets.NAME"


class Needs(Section, frozen=True):
    """What each `config` and `secrets` name stands for, for the people who subscribe."""

    config: dict[str, str] = {}
    secrets: dict[str, str] = {}


class Connector(Section, frozen=True):
    """Describes one list endpoint."""

    request: Request
    items: Annotated[ResponseExpression, Meta(description="Where the list is. A root array is `body`.")]
    primary_key: Annotated[
        PrimaryKey, Meta(description="What identifies an item: `@` for a bare id, or a list for a composite key.")
    ]
    description: str = ""
    needs: Needs = Needs()
    config: Annotated[dict[str, Json], Meta(description="Defaults for a subscription's `config`.")] = {}
    secrets: Annotated[dict[SecretName, str | None], Meta(description="The operator's own secrets. Write-only.")] = {}
    computed: Annotated[
        dict[SecretName, ConfigExpression],
        Meta(description="Defaults for `config` that are worked out from other names."),
    ] = {}
    optional_secrets: Annotated[
        tuple[SecretName, ...], Meta(description="The `secrets` that a subscription may leave out.")
    ] = ()
    auth: AnyAuth | None = None
    format: FormatName = "json"
    version: Annotated[Expression | None, Meta(description="A number that rises with each edit.")] = None
    ignore: Annotated[
        tuple[str, ...], Meta(description="Field paths left out of the comparison. `*` matches any list index or name.")
    ] = ()
    immutable: Annotated[bool, Meta(description="An item is announced once, and never compared again.")] = False
    merge: Annotated[bool, Meta(description="The API sends only the changed fields.")] = False
    cursor: Annotated[AnyCursor | None, Meta(description="Without one, every poll reads everything and compares.")] = (
        None
    )
    pagination: AnyPagination | None = None
    responses: Annotated[
        tuple[ResponseRule, ...], Meta(description="Rules for replies, tried in order before the defaults.")
    ] = ()
    tombstone: Annotated[Expression | None, Meta(description="True when the item says that it is deleted.")] = None
    deletes: Annotated[
        Literal["never", "absent"], Meta(description="Without a cursor: `absent` says that the list is the whole set.")
    ] = "never"
    sweeps: Annotated[tuple[Sweep, ...], Meta(max_length=8, description="The last one is the widest.")] = ()
    detail: Detail | None = None
    rate_limit: RateLimit | None = None
    push: Push | None = None
    for_each: ForEach | None = None
    account: Account | None = None
    trusted_origins: Annotated[
        tuple[OriginPattern, ...],
        Meta(description="Where a subscription's `config` may send the connector's own secrets. `*` is any subdomain."),
    ] = ()

    @property
    def effective_auth(self) -> Auth:
        """The `auth` section, or one that adds no credentials if the connector has none."""
        return self.auth or Auth()

    @property
    def effective_cursor(self) -> Cursor:
        """The `cursor` section, or one that never has a value if the connector has none."""
        return self.cursor or Cursor()

    @property
    def effective_pagination(self) -> Pagination:
        """The `pagination` section, or one that stops after the first page if the connector has none."""
        return self.pagination or Pagination()

    @property
    def reply_format(self) -> Format:
        """The object that reads replies in the connector's `format`."""
        return FORMATS[self.format]

    @property
    def stamp_field(self) -> Expression | None:
        """Where an item has its stamp, or None if the items carry none."""
        return self.cursor.stamp_field if self.cursor else None

    @property
    def can_sweep(self) -> bool:
        """Whether a read of the whole list can show that an item is gone."""
        return bool(self.sweeps) or self.deletes == "absent"

    @property
    def takes_pushed_items(self) -> bool:
        """Whether a push carries items, and so writes records. Any other push only starts a poll."""
        return bool(self.push and self.push.items)

    @property
    def shows_deletes(self) -> bool:
        """Whether reading the list can show, in any way, that an item is gone."""
        return self.tombstone is not None or self.can_sweep

    @property
    def is_change_log(self) -> bool:
        """Whether the cursor is the API's own position in a list of changes, in which an item may come many times."""
        return self.effective_cursor.is_change_log

    @property
    def has_instants(self) -> bool:
        """Whether the cursor, and the items' stamps, are moments in time."""
        return self.effective_cursor.has_instants

    @property
    def order(self) -> Order | None:
        """How the list is sorted by its stamps, or None if its cursor is not made of stamps."""
        return self.effective_cursor.list_order

    @property
    def window(self) -> Duration | None:
        """The longest range of time that one query asks for, or None if there is no limit."""
        windows = self.effective_cursor.windows(self.request)
        return windows.cursor.window if windows else None

    @property
    def pages_by_cursor(self) -> bool:
        """Whether each page is asked for from the cursor that the page before it has advanced."""
        return self.effective_pagination.by_cursor

    @property
    def cursor_settings(self) -> dict[str, str]:
        """The settings that a stored cursor depends on."""
        return {
            "request.url": self.request.url,
            "primary_key": str(self.primary_key),
            "cursor.type": type(self.cursor).__name__,
            "cursor.field": str(self.stamp_field),
        }

    def default_inputs(self, placeholder: str) -> list[str]:
        """The placeholders that a `config` name's default is built from, or computed from."""
        name = placeholder.removeprefix("config.")
        return self.computed[name].inputs if name in self.computed else list(placeholders(self.config.get(name)))

    def lacking(self, placeholder: str, values: Container[str]) -> list[str]:
        """The names for want of which a placeholder has no value: those that its default needs, or else itself."""
        inputs = [name for name in self.default_inputs(placeholder) if name not in values]
        needed = [each for name in inputs for each in self.default_inputs(name) or [name] if each not in values]
        return needed or [placeholder]

    def requests(self) -> dict[str, Request]:
        """Every request that the connector can make to its API, by its path in the document."""
        sweeps = {f"sweeps.{n}.request": sweep.request.over(self.request) for n, sweep in enumerate(self.sweeps)}
        return {"request": self.request, **sweeps} | ({"detail": self.detail} if self.detail else {})

    def templates(self) -> dict[str, Json]:
        """Every field that may hold placeholders, by its path in the document."""
        sections = {path: request.templates() for path, request in self.requests().items()}
        sections["auth"] = self.effective_auth.templates()
        sections["cursor"] = {"initial": self.effective_cursor.start.written}
        sections["push.verify"] = {"secret": self.push.verify.secret} if self.push else {}
        sections["for_each"] = {"values": self.for_each.values} if self.for_each else {}
        return {f"{path}.{name}": value for path, fields in sections.items() for name, value in fields.items()}

    def field_errors(self) -> Iterator[FieldError]:
        for path, request in self.requests().items():
            yield from ((f"{path}.{field}", cause) for field, cause in request.field_errors())
        yield from self._unknown_placeholders()
        yield from self._walk_errors()
        for name, expression in self.computed.items():
            if name in self.config:
                yield f"computed.{name}", "it has a default under config too"
            for used in filter(self.default_inputs, expression.inputs):
                yield f"computed.{name}", f"it cannot use {used}, whose default is itself built from other names"
        if self.deletes == "absent" and self.cursor:
            yield "deletes", "absent needs the whole list on every poll. With a cursor, use sweeps"
        for n, sweep in enumerate(self.sweeps):
            if sweep.since and not (self.has_instants and self.stamp_field):
                yield f"sweeps.{n}.since", "needs a timestamp cursor with a field"
        for n, rule in enumerate(self.responses):
            if rule.then == "new_token" and not self.effective_auth.fetches_tokens:
                yield f"responses.{n}.then", "new_token needs an auth that fetches tokens: oauth2 or login"
        if self.takes_pushed_items and not (self.version or self.immutable):
            yield "push.items", "needs version or immutable, since pushes come in any order"
        if self.takes_pushed_items and self.for_each:
            yield "push.items", "a push does not say which parent an item has. Without items, it starts a poll"
        if self.detail and not self.detail.uses("key"):
            yield "detail", "uses {{ key }} nowhere, so every item would get the same reply"

    def _unknown_placeholders(self) -> Iterator[FieldError]:
        in_list_requests = [*self.effective_cursor.placeholder_values(Query()), "page"]
        for path, template in self.templates().items():
            own = {"detail": ["key"], "auth": [], "push": []}.get(path.partition(".")[0], in_list_requests)
            sources = "config|secrets|parent" if own else "config|secrets"
            for name in placeholders(template):
                if name not in own and not re.fullmatch(rf"({sources})\.[\w-]+", name):
                    known = ", ".join(["config.NAME", "secrets.NAME", *own])
                    yield path, f"unknown placeholder {{{{ {name} }}}}. Here there are {known}"
            if _MORE_THAN_A_NAME.search(repr(template)):
                yield path, "a placeholder is a plain name in double braces, with no filters or arithmetic"

    def _walk_errors(self) -> Iterator[FieldError]:
        cursor, needs_page = self.effective_cursor, self.effective_pagination.needs_page_placeholder
        if needs_page and not self.request.uses("page"):
            yield "pagination", "this type needs {{ page }} in the request"
        if self.request.uses("page") and not needs_page:
            yield "pagination", "{{ page }} needs the type token, offset or number"
        yield from cursor.request_errors(self.request)
        if self.pages_by_cursor and not cursor.advances_with_each_page(self.request):
            yield "pagination", "this type needs a cursor that each page advances, and {{ cursor }} in the request"

    def urls(self) -> dict[str, str]:
        """The template of every URL that gets credentials, by its path in the document."""
        for_tokens = {f"auth.{path}": url for path, url in self.effective_auth.token_urls().items()}
        return for_tokens | {f"{path}.url": request.url for path, request in self._with_account().items()}

    def secrets_sent(self, names: Collection[str]) -> dict[str, set[str]]:
        """Which of those secrets each of `urls` gets, as placeholders. A URL that gets none is left out."""
        among, auth = {f"secrets.{name}" for name in names}, self.effective_auth
        in_auth, sent_to_api = among.intersection(placeholders(auth.templates())), auth.secrets_sent_to_api(among)
        sent = {f"auth.{path}": in_auth for path in auth.token_urls()}
        for path, request in self._with_account().items():
            sent[f"{path}.url"] = sent_to_api | among.intersection(placeholders(request.templates()))
        return {path: secrets for path, secrets in sent.items() if secrets}

    def exposures(self, operator_secrets: set[str]) -> Iterator[FieldError]:
        """Each place where a subscription could send one of the operator's secrets to a host of its choice."""
        for path, secrets in self.secrets_sent(operator_secrets).items():
            if not (self.trusted_origins or has_fixed_origin(self.urls()[path])):
                cause = f"it gets the connector's own {min(secrets)}, so its origin cannot hold a placeholder"
                yield path, f"{cause}, unless trusted_origins says where that may lead"

    def _with_account(self) -> dict[str, Request]:
        return self.requests() | ({"account.request": self.account.request} if self.account else {})
