"""Mask tokens and URL passwords where text leaves for a person or a log.

Nothing that is read back as a name or a key may pass through here: a password can be `postgres`, and so can a module.
"""

import json
import os
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

MASK = "***"
_TELLING = 10  # so many characters of a secret are masked even without the rest
_SECRET_NAME = re.compile(r"(TOKEN|SECRET|PASSW(OR)?D|CREDENTIALS?|APIKEY|_KEY|_PAT|_AUTH)($|_)", re.I)
_PLACE_NAME = re.compile("_(FILE|PATH|DIR|SOCK)$", re.I)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s\"\\]{1,999}@")
_URL_SIGNATURE = re.compile(
    r"([?&][\w-]{0,30}(?:token|signature|sig|authorization|credential)=)[^&\s\"'\\]+", re.I
)
_WORD = re.compile("[a-z_-]+")
# In a result's JSON, what lies under these keys is prose or output, and under these, a command line.
TEXT_KEYS = {
    "text",
    "message",
    "printed",
    "details",
    "detail",
    "values",
    "gaps",
    "incomplete",
    "repro",
    "patch",
    "script",
    "error",
}
_ARGUMENT_KEYS = {"command", "options", "argv"}
# It only grows, and decides nothing but what is masked.
_registered: set[str] = set()


def is_secret(name: str, value: str) -> bool:
    """Tell whether a variable must be kept from tests and reports."""
    return bool(_SECRET_NAME.search(name) or _URL_LOGIN.search(value))


def register(variables: Mapping[str, str]) -> None:
    """Mask the secret ones among these values from now on."""
    for name, value in variables.items():
        # Short values, counts and paths would mask innocent text.
        is_path = value.startswith("/") and (os.path.exists(value) or _PLACE_NAME.search(name))
        if _SECRET_NAME.search(name) and len(value) >= (10 if value.isdigit() else 8) and not is_path:
            _registered.update((value, json.dumps(value)[1:-1]))


def known() -> list[str]:
    """Return the values that are masked, longest first."""
    register(os.environ)
    return sorted(_registered, key=len, reverse=True)


def without_login(text: str) -> str:
    """Take the logins and signatures out of the URLs in a text."""
    return _URL_SIGNATURE.sub(rf"\1{MASK}", _URL_LOGIN.sub("", text))


def redact(text: str) -> str:
    """Mask every secret in text that is only ever read by people."""
    return _redact(text, known())


def _redact(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        text = _spellings(secret).sub(MASK, text)
    return without_login(text)


@cache
def _spellings(secret: str) -> re.Pattern[str]:
    """Match a secret also where it was escaped for Markdown or HTML, or cut short, before it came here."""

    def spelt(text: str) -> str:
        return "".join(c if c.isalnum() else rf"(?:&#?\w{{2,4}};|\\?{re.escape(c)}\u2060?)" for c in text)

    cut = rf"|{spelt(secret[:_TELLING])}\S{{0,{6 * len(secret)}}}?…" if len(secret) > _TELLING else ""
    return re.compile(spelt(secret) + cut)


def redact_data(data: Any) -> Any:
    """Mask JSON-like data that leaves for a person, and keep it fit for scripts.

    Keys stay. A secret that is a plain word stays inside names such as `reset_password`, and is masked only
    in text and as an argument of a command.
    """
    secrets = known()
    words = [secret for secret in secrets if _WORD.fullmatch(secret)]
    tokens = [secret for secret in secrets if secret not in words]

    def in_name(name: str, is_argument: bool) -> str:
        for word in words:
            start = r"(?<![^\s=])" if is_argument else r"(?<=[\s=])"
            name = re.sub(rf"{start}{word}(?![^\s;&,])", MASK, name)
        for token in tokens:
            name = _spellings(token).sub(MASK, name)
        is_pytest_id = re.match(r"\S+\.py::", name)  # its parameters may well be URLs with logins
        return name if is_pytest_id else without_login(name)

    def walk(value: Any, is_text: bool, is_argument: bool) -> Any:
        if isinstance(value, dict):
            return {k: walk(v, is_text or k in TEXT_KEYS, k in _ARGUMENT_KEYS) for k, v in value.items()}
        if isinstance(value, list):
            return [walk(item, is_text, is_argument) for item in value]
        if isinstance(value, str):
            return _redact(value, secrets) if is_text else in_name(value, is_argument)
        return value

    return walk(data, False, False)
