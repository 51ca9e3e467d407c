"""Shows the connectors that a stack knows."""

from typing import Annotated

import typer

from pollhook_cli.options import AsJson
from pollhook_cli.output import print_indented, print_json, print_table
from pollhook_cli.remote.target import StackName, StackUrl, checked_name, connect


def connectors(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Show this connector in full.")] = None,
    stack: StackName = None,
    url: StackUrl = None,
    as_json: AsJson = False,
) -> None:
    """List a stack's connectors, built in and your own, or show one.

    Examples:
      pollhook connectors --stack pollhook
      pollhook connectors gitea
    """
    client = connect(stack, url)
    if name is not None:
        (print_json if as_json else print_indented)(client.call("GET", ("connectors", checked_name(name))))
    elif as_json:
        for connector in client.entries(("connectors",)):
            print_json(connector)
    else:
        rows = [
            (each["name"], "built in" if each["builtin"] else "own", each.get("description") or each["request"]["url"])
            for each in client.entries(("connectors",))
        ]
        print_table(["name", "kind", "polls"], rows)
