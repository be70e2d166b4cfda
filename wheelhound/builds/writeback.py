"""Write a file's cached pages to the disk a piece at a time.

Left alone, Linux saves up gigabytes of new wheels and writes them at once. That stalls every process that
touches the file system, the test included, for seconds.
"""

import ctypes
import os
import sys
from contextlib import suppress

PIECE = 16 << 20
_WRITE_AND_WAIT = 7  # SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER


def pace(path: str) -> None:
    if sys.platform == "linux":
        with suppress(OSError), open(path, "rb") as file:
            write = ctypes.CDLL(None).sync_file_range
            for start in range(0, os.fstat(file.fileno()).st_size, PIECE):
                write(file.fileno(), ctypes.c_int64(start), ctypes.c_int64(PIECE), _WRITE_AND_WAIT)
