"""Compile the sources that a file lists, beside a test that is about to import them."""

from __future__ import annotations

import marshal
import os
import struct
import sys
import warnings
from contextlib import suppress
from importlib.util import MAGIC_NUMBER, cache_from_source


def _compile(source: str, target: str) -> None:
    # Not py_compile, which reads the time last: if the test edits the file meanwhile, old code would pass for new.
    with open(source, "rb") as stream:
        before, text, after = os.fstat(stream.fileno()), stream.read(), os.fstat(stream.fileno())
    if before.st_mtime_ns == after.st_mtime_ns:
        code = marshal.dumps(compile(text, source, "exec", dont_inherit=True))
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with open(f"{target}.part", "wb") as draft:
            draft.write(MAGIC_NUMBER + struct.pack("<III", 0, int(before.st_mtime), before.st_size) + code)
        os.replace(f"{target}.part", target)


def main(listing: str) -> None:
    os.nice(10)
    # A source that warns is left to the test, which would otherwise see the warning only by chance.
    warnings.simplefilter("error")
    with open(listing, "rb") as stream:
        sources = os.fsdecode(stream.read()).split("\0")
    for source in sources:
        if not os.path.exists(cache_from_source(source)):
            with suppress(Exception):  # whatever is wrong with it is for the test to find
                _compile(source, cache_from_source(source))


if __name__ == "__main__":
    main(sys.argv[1])
