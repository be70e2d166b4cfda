"""Compile sources, except those that warn. A file lists each with its target, and with a place for a copy or none."""

from __future__ import annotations

import marshal
import os
import struct
import sys
import warnings
from contextlib import suppress
from importlib.util import MAGIC_NUMBER, source_hash

_CHECKED_HASH = 0b11  # PEP 552: valid for this text, whatever the source file's time


def _write(target: str, data: bytes) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    with open(f"{target}.part", "wb") as draft:
        draft.write(data)
    os.replace(f"{target}.part", target)


def _compiled(source: str) -> bytes:
    with open(source, "rb") as stream:
        text = stream.read()
    code = marshal.dumps(compile(text, source, "exec", dont_inherit=True))
    return MAGIC_NUMBER + struct.pack("<I", _CHECKED_HASH) + source_hash(text) + code


def main(listing: str) -> None:
    # Bytecode would hide the warning from every later run.
    warnings.simplefilter("error")
    with open(listing, "rb") as stream:
        paths = os.fsdecode(stream.read()).split("\0")
    for source, target, copy in zip(paths[::3], paths[1::3], paths[2::3]):
        with suppress(Exception):  # whatever is wrong with it is for the test to find
            bytecode = _compiled(source)
            for path in filter(None, (target, copy)):
                _write(path, bytecode)


if __name__ == "__main__":
    main(sys.argv[1])
