"""Connectors and subscriptions as they are stored, and joined into a setup: all that a run needs to know."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from urllib.parse import urljoin

from pollhook.config.address import Address
from pollhook.config.connection import Connection
from pollhook.config.connector import Connector
from pollhook.config.parent import Parent
from pollhook.config.placeholders import (
    NO_POSITION,
    UNSET,
    Unfillable,
    Values,
    fill_text,
    fill_url,
    is_unset,
    is_url,
    origin,
    placeholders,
)
from pollhook.config.request import RateLimit
from pollhook.config.streams import Lineage, leading_parent_name, names_from_streams, stream_document
from pollhook.config.subscription import Subscription
from pollhook.encoding.exact_json import Json, as_text, digest_of
from pollhook.encoding.stored import Stored


class SavedConnector(Stored, frozen=True, kw_only=True):
    """A connector's row in the Config table."""

    name: str
    document: Json
    """As it was submitted, less its secrets."""
    etag: str
    resets: int = 0
    version_edits: int = 0
    """How often its `version` expression has changed."""
    sealed: bytes = b""
    secret_names: tuple[str, ...] = ()
    secrets_changed_at: float = 0
    builtin: bool = False

    @property
    def sign_in_version(self) -> str:
        """Changes with each edit of `auth` or of the secrets, after which the API may take what it has refused."""
        return digest_of(stream_document(self.document).get("auth"), self.secrets_changed_at, size=4)


class SavedSubscription(Stored, frozen=True, kw_only=True):
    """A subscription's row in the Config table."""

    address: Address
    document: Json
    """As it was submitted, less its secrets."""
    revision: int = 1
    resets: int = 0
    widenings: int = 0
    """How many edits have added to `fields`."""
    rereads: int = 0
    """How many of those edits have dropped the cursor, so that every record gets the added fields."""
    sealed: bytes = b""
    secret_names: tuple[str, ...] = ()
    secrets_changed_at: float = 0

    @property
    def etag(self) -> str:
        return f"{self.address.id}.{self.revision}"


@dataclass(frozen=True)
class Setup:
    """A subscription with its connector and its connection."""

    address: Address
    subscription: Subscription
    """With a named connection, it has that one's `connector`, and that one's `config` under its own."""
    connector: Connector
    connection: Connection
    signing_secrets: tuple[str, ...] = field(default=(), repr=False)
    webhook_headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    cursor_epoch: str = ""
    """Changes with each edit that drops the cursor."""
    config_version: str = ""
    """Changes with each edit."""
    stamp_epoch: str = ""
    """Changes with each edit after which the stored stamps and versions may mean something else."""
    widenings: int = 0
    """Rises with each edit that adds to `fields`, after which no stored item is known to be complete."""
    lists_parents: bool = False
    """Whether the list's items are parents, which make no events."""
    ancestors: Lineage = ()
    """The streams that the connector's `for_each` leads up through, the topmost first."""
    parent: Parent | None = None
    """Under `for_each`, the parent whose list or item is being dealt with."""

    @cached_property
    def values(self) -> Values:
        """What the connector's `config`, `secrets` and `parent` placeholders stand for. Raises Unfillable."""
        values = placeholder_values(self.connector, self.subscription.config, self.connection.secrets)
        return {**values, **self._parent_values(self.parent)} if self.parent else values

    @property
    def rate_limit(self) -> RateLimit | None:
        return self.subscription.rate_limit or self.connector.rate_limit

    @property
    def push_epoch(self) -> str | None:
        """The `stamp_epoch` under which pushes write records, or None if the connector takes no pushed items."""
        return self.stamp_epoch if self.connector.takes_pushed_items else None

    @property
    def is_narrowed(self) -> bool:
        """Whether the subscription's `fields` may leave out a part of what the API sends."""
        return self.subscription.fields is not None

    @property
    def lineage(self) -> Lineage:
        return *self.ancestors, self.connector

    def under(self, parent: Parent | None) -> "Setup":
        """Gives the setup for that parent's list."""
        return self if parent is self.parent else replace(self, parent=parent)

    def unset(self) -> Iterator[str]:
        """Yields the placeholders that the connector and its ancestors need, and that nothing fills."""
        if self.ancestors:
            yield from self._above.unset()
        key = self.rate_limit and self.rate_limit.key
        for name in dict.fromkeys(placeholders([self.connector.templates(), key])):
            if name.startswith(("config.", "secrets.")) and name not in self.values:
                yield from self.connector.lacking(name, self.values)

    @property
    def _above(self) -> "Setup":
        return replace(self, connector=self.ancestors[-1], ancestors=self.ancestors[:-1])

    def _parent_values(self, parent: Parent) -> Values:
        """Leaves out a value that is null, so that a request which needs it fails rather than ask for all items."""
        values = {name: value for name, value in parent.values.items() if value is not None}
        leading = {leading_parent_name(request.url) for request in self.connector.requests().values()}
        for name in names_from_streams(self.lineage) & values.keys() & leading:
            values[name] = self._above.resolved_link(name, as_text(values[name]))
        return {f"parent.{name}": value for name, value in values.items()}

    def resolved_link(self, name: str, link: str) -> str:
        """Resolves a link in one of this list's items. It gets the credentials, so it may not leave the origin."""
        own = fill_url(self.connector.request.url.partition("?")[0], {**NO_POSITION, **self.values})
        try:
            resolved = urljoin(own, link)
        except ValueError:
            resolved = ""
        if origin(resolved) != origin(own):
            raise Unfillable(f"parent.{name} must be a URL with the scheme, host and port of the parent's own list")
        return resolved


def connector_owner(name: str) -> str:
    """Gives what stands for a connector where a subscription's id would: in rows' keys, and in sealed secrets."""
    return f"connector#{name}"


def tenant_owner(tenant: str) -> str:
    """Gives what stands for a tenant where a subscription's id would, in rows' keys."""
    return f"tenant#{tenant}"


def placeholder_values(connector: Connector, config: Mapping[str, Json], secrets: Mapping[str, str]) -> Values:
    """Gives each placeholder's value. A default may use other `config`, as `https://{{ config.site }}.test` does."""
    derived = {name: text for name, text in connector.config.items() if name not in config and any(placeholders(text))}
    plain = {f"config.{name}": value for name, value in {**connector.config, **config}.items() if name not in derived}
    optional = (name for name, default in connector.config.items() if default is None)
    plain |= {f"config.{name}": UNSET for name in optional if config.get(name) is None}
    plain |= _computed(connector, plain)
    filled = {
        f"config.{name}": _derived(text, plain)
        for name, text in derived.items()
        if isinstance(text, str) and all(part in plain for part in placeholders(text))
    }
    secrets = {**dict.fromkeys(connector.optional_secrets, UNSET), **secrets}
    return plain | filled | {f"secrets.{name}": secret for name, secret in secrets.items()}


def _computed(connector: Connector, plain: Values) -> Values:
    """Works out each `computed` name that is not given, if it has all its inputs. Null counts as not given."""
    config = {name.removeprefix("config."): value for name, value in plain.items() if value is not UNSET}
    results = {
        f"config.{name}": expression({"config": config})
        for name, expression in connector.computed.items()
        if config.get(name) is None and all(used in plain for used in expression.inputs)
    }
    return {name: UNSET if value is None else value for name, value in results.items()}


def _derived(default: str, plain: Values) -> str:
    if is_unset(default, plain):
        return UNSET
    return (fill_url if is_url(default.partition("{{")[0] + "x") else fill_text)(default, plain)
