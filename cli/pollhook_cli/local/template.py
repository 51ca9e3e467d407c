"""Finds and reads the stack's template."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the template and the functions inside the package. An editable install uses the checkout's.
PROJECT = _PACKAGE / "stack" if (_PACKAGE / "stack").is_dir() else _PACKAGE.parents[1]


class _Loader(yaml.CSafeLoader):
    """Reads CloudFormation's short forms, `!Ref x` and the like, as their long ones."""


def _long_form(loader: _Loader, name: str, node: yaml.Node) -> dict[str, Any]:
    if name == "GetAtt":
        return {"Fn::GetAtt": node.value.split(".", 1)}
    value = loader.construct_sequence(node, deep=True) if isinstance(node, yaml.SequenceNode) else node.value
    return {name if name == "Ref" else f"Fn::{name}": value}


_Loader.add_multi_constructor("!", _long_form)


def read_template() -> dict[str, Any]:
    template: dict[str, Any] = yaml.load((PROJECT / "template.yaml").read_bytes(), _Loader)
    return template


def with_code_at(locate: Callable[[Path], str]) -> dict[str, Any]:
    """The template as `sam package` leaves it, with an S3 address in place of each folder of code."""
    template = read_template()
    for resource in template["Resources"].values():
        properties = resource.get("Properties", {})
        for key in properties.keys() & {"CodeUri", "ContentUri"}:
            properties[key] = locate(PROJECT / properties[key])
    return template
