"""Text from outside: files as people save them, and logs as programs write them."""

import hashlib
import json
import math
import re
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from wheelhound._core.errors import UsageError

MAX_INPUT_BYTES = 64 << 20
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,999}(?:\x07|\x1b\\))")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "“”‘’\u3000\xa0", "\"\"''  "
)


def read_text(path: Path, what: str, limit: int = MAX_INPUT_BYTES) -> str:
    """Read UTF-8, UTF-16 or GBK, with any line ending. `what` names the file in errors."""
    try:
        with path.open("rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {what} {path}: {error.strerror}. Check the path.") from None
    if len(data) > limit:
        raise UsageError(f"{path} is over the limit of {limit >> 20} MB for {what}. Cut it down.")
    # Any bytes pass for UTF-16 without a byte order mark, but real text in it holds a zero byte.
    unmarked = ["utf_16_le", "utf_16_be"] if b"\0" in data else []
    encodings = ["utf_8", "gb18030", "utf_16", *unmarked]
    matches = from_bytes(data, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False)
    readings = [reading for match in matches for reading in (match, *match.submatch)]
    if not readings:
        raise UsageError(f"{path} is not UTF-8, UTF-16 or GBK text. Save {what} as UTF-8.")
    return re.sub(r"\r\n?", "\n", str(max(readings, key=_plainness)).removeprefix("\ufeff"))


def _plainness(reading: CharsetMatch) -> tuple[int, bool]:
    """Rank a reading by its ASCII. The library's own ranking expects prose, and misreads logs and tables."""
    text = str(reading)
    return len(text.encode("ascii", errors="ignore")) - 20 * text.count("\0"), reading.encoding == "utf_8"


def half_width(text: str) -> str:
    """Replace the punctuation of a Chinese keyboard with ASCII."""
    return text.translate(_FULL_WIDTH)


def plain(text: str) -> str:
    """Drop colour codes, control characters and whatever cannot be encoded."""
    text = _ESCAPES.sub("", text.encode(errors="replace").decode())
    return _CONTROLS.sub("", re.sub(r"\r\n?", "\n", text))


def tail(text: str, lines: int = 40, width: int = 400) -> str:
    """Return the last lines, each cut to `width`."""
    kept = text.strip("\n").rstrip().rsplit("\n", lines)[-lines:]
    return "\n".join(shortened(line, width) for line in kept)


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[:width] + "…"


def digest(*parts: object) -> str:
    """Return a short, stable hash of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]
