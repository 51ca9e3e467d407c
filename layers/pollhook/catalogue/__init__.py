"""The built-in connectors: one YAML file each, beside this module."""

from functools import cache
from pathlib import Path

from pollhook.encoding.exact_json import Json

_FOLDER = Path(__file__).parent
_OPERATORS_KEYS = {"secrets", "config", "trusted_origins"}
_VARIANTS = ("auth", "cursor", "pagination", "verify")


@cache
def names() -> list[str]:
    return sorted(file.stem for file in _FOLDER.glob("*.yaml"))


def document(name: str) -> Json:
    """Raises KeyError for a name that is not in the catalogue."""
    import yaml  # only the pollers of built-in connectors pay for this import

    if name not in names():
        raise KeyError(name)
    return extended(yaml.load((_FOLDER / f"{name}.yaml").read_bytes(), yaml.CSafeLoader))


def as_named(name: str, own: Json) -> Json:
    """Adds `extends` to a document that has a built-in connector's name, and only keys that an operator adds to one."""
    is_addition = name in names() and isinstance(own, dict) and own.keys() <= _OPERATORS_KEYS
    return {"extends": name, **own} if is_addition else own


def extended(own: Json) -> Json:
    """Lays a connector's keys over those of the built-in one that it `extends`. Any other is given back as it is.

    Null removes a key. Among the `config` defaults and a stream's keys it stays, since it has a meaning there.
    """
    if "extends" not in own:
        return own
    base = _remembered(own["extends"])
    whole = _laid_over(base, own | {"extends": None})
    if isinstance(own.get("config"), dict):
        whole["config"] = base.get("config", {}) | own["config"]
    for name, stream in own["streams"].items() if isinstance(own.get("streams"), dict) else ():
        if isinstance(stream, dict):
            whole["streams"][name] = base.get("streams", {}).get(name, {}) | stream
    return whole


_remembered = cache(document)


def _laid_over(base: Json, changes: Json, *, is_variant: bool = False) -> Json:
    """Merges mappings at every depth, in the base's order. A section of another `type` replaces the base's."""
    are_mappings = isinstance(base, dict) and isinstance(changes, dict)
    if not are_mappings or (is_variant and changes.get("type", base.get("type")) != base.get("type")):
        return changes
    merged = base | {
        name: _laid_over(base.get(name), value, is_variant=name in _VARIANTS) for name, value in changes.items()
    }
    return {name: value for name, value in merged.items() if changes.get(name, ...) is not None}
