"""Finds and reads the stack's template."""

from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the template and the functions inside the package. An editable install uses the checkout's.
PROJECT = _PACKAGE / "stack" if (_PACKAGE / "stack").is_dir() else _PACKAGE.parents[1]


class _Loader(yaml.SafeLoader):
    """Reads CloudFormation's short forms, `!Ref x` and the like, as their long ones."""


def _long_form(loader: _Loader, name: str, node: yaml.Node) -> dict[str, Any]:
    value = loader.construct_sequence(node, deep=True) if isinstance(node, yaml.SequenceNode) else node.value
    return {name if name == "Ref" else f"Fn::{name}": value.split(".", 1) if name == "GetAtt" else value}  # type: ignore[union-attr]


_Loader.add_multi_constructor("!", _long_form)


def read_template() -> dict[str, Any]:
    template: dict[str, Any] = yaml.load((PROJECT / "template.yaml").read_bytes(), _Loader)
    return template
