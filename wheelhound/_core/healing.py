"""Read what release 0.1.0 stored with `***` in place of any word that happened to be a password."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from wheelhound._core import secrets
from wheelhound._core.secrets import MASK

M = TypeVar("M", bound=BaseModel)


def parse(model: type[M], text: str) -> M:
    """Parse a stored record. If a mask broke its keys or fixed values, put back the password that mends them."""
    if MASK in text:
        for word in (MASK, *secrets.known()):
            with suppress(ValidationError):
                return model.model_validate_json(
                    json.dumps(_unmasked(json.loads(text), word)), extra="forbid"
                )
    return model.model_validate_json(text)


def _unmasked(data: Any, word: str) -> Any:
    if isinstance(data, dict):
        return {
            _unmasked(key, word): value if key in secrets.TEXT_KEYS else _unmasked(value, word)
            for key, value in data.items()
        }
    if isinstance(data, list):
        return [_unmasked(item, word) for item in data]
    # Keys and fixed values are short words. Anything else may hold a real secret.
    return data.replace(MASK, word) if isinstance(data, str) and re.fullmatch(r"[a-z_*]+", data) else data


def true_name(stored: str, names: Iterable[str]) -> str:
    """Return the one name that `stored` is a masked form of, or else `stored` itself."""
    if MASK not in stored:
        return stored
    pattern = re.compile(".{8,}".join(map(re.escape, stored.split(MASK))))
    fitting = [name for name in names if name == stored or pattern.fullmatch(name)]
    return fitting[0] if len(fitting) == 1 else stored
