"""Compile a wheel's sources on a spare core, while its first test compiles those that it imports."""

import os
import threading
from pathlib import Path

from wheelhound import kernels
from wheelhound._core import process
from wheelhound.runners import machine

# Less than this compiles in about the time that another Python takes to start.
_LEAST_BYTES = 200_000
_MOST_SECONDS = 600


def compile_until(ended: threading.Event, sources: list[str], python: str, scratch: Path) -> None:
    """Each file's bytecode appears beside it, whole, for the test to use. The largest come first."""
    sizes = {source: os.path.getsize(source) for source in sources}
    if sum(sizes.values()) < _LEAST_BYTES or machine.cores() == 1:
        return
    scratch.mkdir(exist_ok=True)
    listing = scratch / "sources"
    listing.write_bytes(os.fsencode("\0".join(sorted(sizes, key=sizes.__getitem__, reverse=True))))
    process.run(
        [python, "-I", "-S", str(Path(kernels.__file__).with_name("precompile.py")), str(listing)],
        cwd=scratch,
        env={name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"},
        timeout=_MOST_SECONDS,
        scratch=scratch,
        oversteps=lambda pid: ended.is_set(),
    )
