"""Compile the sources that a file lists, beside a test that is about to import them."""

from __future__ import annotations

import os
import py_compile
import sys
import warnings
from contextlib import suppress
from importlib.util import cache_from_source


def main(listing: str) -> None:
    os.nice(10)
    # A source that warns is left to the test, which would otherwise see the warning only by chance.
    warnings.simplefilter("error")
    with open(listing, "rb") as stream:
        sources = os.fsdecode(stream.read()).split("\0")
    for source in sources:
        if not os.path.exists(cache_from_source(source)):
            with suppress(py_compile.PyCompileError, OSError):
                py_compile.compile(source, doraise=True)


if __name__ == "__main__":
    main(sys.argv[1])
