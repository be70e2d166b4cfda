"""Keep what a test prints, from Python or from C, in files that outlast a crash. It is passed on afterwards."""

from __future__ import annotations

import faulthandler
import os
import sys
from contextlib import suppress

KEPT_BYTES = 20000


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):  # a test may have replaced or closed it
            stream.flush()


class Capture:
    """Its files are `stem` with .1 and .2 for the two streams, and with .crash for Python's stack at a crash."""

    def __init__(self, stem: str) -> None:
        flags = os.O_RDWR | os.O_CREAT | os.O_APPEND
        self._files = {stream: os.open(f"{stem}.{stream}", flags) for stream in (1, 2)}
        self._real: dict[int, int] = {}
        faulthandler.enable(os.open(f"{stem}.crash", flags), all_threads=False)

    def start(self) -> None:
        _flush()
        for stream, file in self._files.items():
            with suppress(OSError):  # the stream is closed
                self._real[stream] = os.dup(stream)
                os.dup2(file, stream)

    def stop(self) -> str:
        """Return the end of what was printed since `start`."""
        _flush()
        printed = ""
        while self._real:
            stream = min(self._real)
            real, file = self._real.pop(stream), self._files[stream]
            os.dup2(real, stream)
            size = os.fstat(file).st_size
            with suppress(OSError), open(real, "wb") as target:
                for offset in range(0, size, 1 << 20):
                    target.write(os.pread(file, 1 << 20, offset))
            if size:
                printed += os.pread(file, KEPT_BYTES, max(size - KEPT_BYTES, 0)).decode(errors="replace")
                os.ftruncate(file, 0)
        return printed
