"""One build with some files, or some lines, of another."""

import io
from collections.abc import Sequence
from pathlib import Path

from wheelhound._core.model import Parts, Span
from wheelhound.builds.archive import crc32
from wheelhound.builds.store import Store
from wheelhound.builds.wheel import Wheel


def spliced(own: bytes, other: bytes, spans: Sequence[Span]) -> bytes:
    """Return a file with these ranges of its lines replaced by the other file's."""
    lines, theirs = io.BytesIO(own).readlines(), io.BytesIO(other).readlines()
    for start, stop, their_start, their_stop in sorted(spans, reverse=True):
        lines[start:stop] = theirs[their_start:their_stop]
    return b"".join(lines)


def mixed(base: Wheel, donor: Wheel, parts: Parts, store: Store, scratch: Path) -> Wheel:
    """Return a wheel with these parts of the donor."""
    files = dict(base.files)
    for path, spans in parts.items():
        if spans:
            data = spliced(store.content(files[path]), store.content(donor.files[path]), spans)
            files[path] = store.add([data], scratch, files[path].endswith("x"), crc32(data))
        elif path in donor.files:
            files[path] = donor.files[path]
        else:
            del files[path]
    return base.but(files=files, url="", commit=None, provisional=True)
