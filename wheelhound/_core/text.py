"""Text from outside: files as people save them, and logs as programs write them."""

import codecs
import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path

from wheelhound._core.errors import UsageError

MAX_INPUT_BYTES = 64 << 20
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,999}(?:\x07|\x1b\\))")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "“”‘’\u3000\xa0", "\"\"''  "
)


def read_text(path: Path, what: str, limit: int = MAX_INPUT_BYTES) -> str:
    """Read UTF-8, UTF-16 or GBK, with any line ending."""
    try:
        with path.open("rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {what} {path}: {error.strerror}. Check the path.") from None
    if len(data) > limit:
        raise UsageError(f"{path} is over the limit of {limit >> 20} MB for {what}. Cut it down.")
    encodings = ["utf-8", "gb18030"]
    if data.count(0) > len(data) / 50 or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        big_endian = data.startswith(codecs.BOM_UTF16_BE) or data[::2].count(0) > data[1::2].count(0)
        encodings = ["utf-16-be" if big_endian and not data.startswith(codecs.BOM_UTF16_LE) else "utf-16-le"]
    # In this order, and no guessing: a detector reads short UTF-8 files as GBK.
    for encoding in encodings:
        with suppress(UnicodeDecodeError):
            return re.sub(r"\r\n?", "\n", data.decode(encoding).removeprefix("\ufeff"))
    raise UsageError(f"{path} is not UTF-8, UTF-16 or GBK text. Save {what} as UTF-8.")


def half_width(text: str) -> str:
    """Replace the punctuation of a Chinese keyboard with ASCII."""
    return text.translate(_FULL_WIDTH)


def plain(text: str) -> str:
    """Drop colour codes, control characters and whatever cannot be encoded."""
    text = _ESCAPES.sub("", text.encode(errors="replace").decode())
    return _CONTROLS.sub("", re.sub(r"\r\n?", "\n", text))


def tail(text: str, lines: int = 40, width: int = 400) -> str:
    kept = text.strip("\n").rstrip().rsplit("\n", lines)[-lines:]
    return "\n".join(shortened(line, width) for line in kept)


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[:width] + "…"


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]
