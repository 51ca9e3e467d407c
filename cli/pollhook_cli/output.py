"""What commands print. Much of it was written by others, so no value is ever read as markup or as an escape."""

import sys
from collections.abc import Iterable, Sequence

import msgspec
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pollhook.model.exact_json import Json, as_text, dumps
from pollhook.model.settings import Duration
from pollhook_cli.printable import printable

_UNWRAPPED = 10_000


def print_json(value: Json) -> None:
    print(printable(dumps(value).decode()), flush=True)


def print_indented(value: Json) -> None:
    print("\n".join(map(printable, indented(value).split("\n"))))


def report(value: Json, sentence: str, *, as_json: bool) -> None:
    if as_json:
        print_json(value)
    else:
        say(sentence)


def say(value: Json, style: str = "") -> None:
    _console().print(cell(value, style), soft_wrap=True)


def heading(title: str) -> None:
    say("")
    say(title, "bold")


def note(sentence: str) -> None:
    """An aside, which a pipe does not get."""
    print(printable(sentence), file=sys.stderr, flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Json]], *, header: bool = True) -> None:
    """On a narrow terminal, the last column gives way."""
    table = Table(box=None, pad_edge=False, show_header=header, header_style="dim")
    for column in columns[:-1]:
        table.add_column(column.upper(), no_wrap=True)
    table.add_column(columns[-1].upper(), overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    console = _console()
    with console.capture() as captured:
        console.print(table)
    for line in captured.get().splitlines():
        print(line.rstrip())


def print_fields(fields: dict[str, Json]) -> None:
    rows = [(cell(name, "dim"), value) for name, value in fields.items() if value not in (None, "")]
    print_table(["name", "value"], rows, header=False)


def cell(value: Json, style: str = "") -> Text:
    if isinstance(value, Text):
        return value
    return Text("-" if value is None else printable(as_text(value)), style)


def shortened(value: Json, length: int = 100) -> str:
    text = as_text(value)
    return text if len(text) <= length else text[: length - 1] + "…"


def indented(value: Json) -> str:
    try:
        return msgspec.json.format(dumps(value)).decode()
    except msgspec.DecodeError:  # half of a surrogate pair
        return dumps(value).decode()


def span(seconds: float) -> str:
    """A length of time in its two largest units, such as `2m 5s`."""
    parts: list[tuple[int, str]] = []
    left = round(seconds)
    for unit, size in Duration.UNITS.items():
        count, left = divmod(left, size)
        if count or parts:
            parts.append((count, unit))
    return " ".join(f"{count}{unit}" for count, unit in parts[:2] if count) or "0s"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else _UNWRAPPED)
