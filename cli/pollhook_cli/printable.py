"""Text from an API or a file, made safe for a terminal."""

import re

_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that would move the cursor, recolour or reorder a line.

    The spelling is JSON's, so a line of JSON keeps its meaning.
    """
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
