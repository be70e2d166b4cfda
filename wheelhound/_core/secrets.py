"""Keep tokens and URL passwords out of everything that is printed or stored."""

import json
import os
import re
from collections.abc import Mapping

MASK = "***"
_SECRET_NAME = re.compile(r"(TOKEN|SECRET|PASSW(OR)?D|CREDENTIALS?|APIKEY|_KEY|_PAT|_AUTH)($|_)", re.I)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s\"\\]{1,999}@")
_URL_SIGNATURE = re.compile(
    r"([?&][\w-]{0,30}(?:token|signature|sig|authorization|credential)=)[^&\s\"'\\]+", re.I
)
_registered: set[str] = set()


def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _URL_LOGIN.search(value))


def register(variables: Mapping[str, str]) -> None:
    """Mask the secret ones among these values from now on."""
    for name, value in variables.items():
        # Short values, numbers and paths would mask innocent text.
        if _SECRET_NAME.search(name) and len(value) >= 8 and not value.isdigit() and value[0] != "/":
            _registered.update((value, json.dumps(value)[1:-1]))


def redact(text: str) -> str:
    register(os.environ)
    for value in sorted(_registered, key=len, reverse=True):
        text = text.replace(value, MASK)
    return without_login(text)


def without_login(text: str) -> str:
    return _URL_SIGNATURE.sub(rf"\1{MASK}", _URL_LOGIN.sub("", text))
