"""Compile each source that a file lists to the target beside it in that list, unless it warns."""

from __future__ import annotations

import marshal
import os
import struct
import sys
import warnings
from contextlib import suppress
from importlib.util import MAGIC_NUMBER, source_hash

_CHECKED_HASH = 0b11  # PEP 552: valid for this text, whatever the source file's time


def _compile(source: str, target: str) -> None:
    with open(source, "rb") as stream:
        text = stream.read()
    code = marshal.dumps(compile(text, source, "exec", dont_inherit=True))
    with open(f"{target}.part", "wb") as draft:
        draft.write(MAGIC_NUMBER + struct.pack("<I", _CHECKED_HASH) + source_hash(text) + code)
    os.replace(f"{target}.part", target)


def main(listing: str) -> None:
    # Bytecode would hide the warning from every later run.
    warnings.simplefilter("error")
    with open(listing, "rb") as stream:
        paths = os.fsdecode(stream.read()).split("\0")
    for source, target in zip(paths[::2], paths[1::2]):
        with suppress(Exception):  # whatever is wrong with it is for the test to find
            _compile(source, target)


if __name__ == "__main__":
    main(sys.argv[1])
