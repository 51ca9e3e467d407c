"""Keeps secrets out of errors and stored URLs, however the API spells them when it echoes one."""

import re
from collections.abc import Mapping
from functools import lru_cache

from pollhook.model.templates import PLACEHOLDER, escape

_SHORTEST = 4  # anything shorter is no secret, and would match by chance


class Mask:
    def __init__(self, secrets: Mapping[str, str]) -> None:
        longest_first = sorted(secrets.items(), key=lambda entry: -len(entry[1]))
        self._secrets = {name: secret for name, secret in longest_first if len(secret) >= _SHORTEST}

    def hide(self, text: str) -> str:
        for secret in self._secrets.values():
            text = _replace(secret, "***", text)
        return text

    def conceal(self, url: str) -> str:
        """Puts placeholders where a URL holds secrets. Braces that it had already cannot pass for one."""
        url = url.replace("{", "%7B").replace("}", "%7D")
        for index, secret in enumerate(self._secrets.values()):
            url = _replace(secret, f"{{{index}}}", url)
        return url.format(*("{{" + name + "}}" for name in self._secrets))

    def reveal(self, url: str) -> str:
        return PLACEHOLDER.sub(lambda match: escape(self._secrets.get(match[1], ""), safe=":"), url)


def _replace(secret: str, replacement: str, text: str) -> str:
    if re.fullmatch(r"[A-Za-z0-9._-]+", secret):  # the usual secret has one spelling, and needs no pattern
        return text.replace(secret, replacement)
    return _spellings(secret).sub(replacement, text)


@lru_cache(maxsize=64)
def _spellings(secret: str) -> re.Pattern[str]:
    """Each character as it is, or escaped for a URL, a form or JSON."""

    def spellings(character: str) -> str:
        if character.isascii() and character.isalnum():
            return character
        escapes = "".join(f"%{byte:02x}" for byte in character.encode()) + rf"|\\u{ord(character):04x}"
        return rf"(?:\\?{re.escape(character)}|(?i:{escapes})" + (r"|\+)" if character == " " else ")")

    return re.compile("".join(map(spellings, secret)))
