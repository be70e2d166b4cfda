"""Walk folders within a limit."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from wheelhound._core.home import OUTPUT_MARK

_TOOL_FOLDERS = {".git", ".hg", ".svn", ".idea", ".vscode", "node_modules"}
# A venv, a conda environment, Wheelhound's home, or one of its reports.
FOREIGN_MARKS = frozenset({"pyvenv.cfg", "conda-meta", "journal.sqlite", OUTPUT_MARK})


def walk(
    roots: Iterable[str],
    limit: int,
    enters: Callable[[os.DirEntry[str]], bool] = lambda folder: True,
    is_urgent: Callable[[os.DirEntry[str]], bool] = lambda folder: False,
    marks: frozenset[str] = FOREIGN_MARKS,
) -> Iterator[tuple[str, list[os.DirEntry[str]]]]:
    """Yield each folder with its entries, until there have been `limit` entries.

    It goes breadth first, so that the limit cuts what is furthest from a root, but takes urgent folders at once.
    It leaves out tools' folders, folders that hold one of the `marks`, and folders that it does not `enter`.
    """
    roots = list(dict.fromkeys(roots))
    queue, seen = deque(roots), set[tuple[int, int]]()
    while queue and limit > 0:
        folder = queue.popleft()
        try:
            status = os.stat(folder)
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            continue
        if (status.st_dev, status.st_ino) in seen:
            continue
        seen.add((status.st_dev, status.st_ino))
        if folder not in roots and not marks.isdisjoint(entry.name for entry in entries):
            continue
        yield folder, entries[:limit]
        limit -= len(entries)
        for entry in entries:
            if is_folder(entry) and entry.name not in _TOOL_FOLDERS and enters(entry):
                (queue.appendleft if is_urgent(entry) else queue.append)(entry.path)


def is_folder(entry: os.DirEntry[str]) -> bool:
    """Tell whether it is a folder or a link to one. A loop of links is neither."""
    try:
        return entry.is_dir()
    except OSError:
        return False
