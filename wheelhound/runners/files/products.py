"""Give a set-up folders of its own, and learn what it made there."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wheelhound._core.home import Home
from wheelhound.runners.files.leftovers import Leftover, Places, looks_generated, survey
from wheelhound.runners.files.run_times import RunTimes
from wheelhound.runners.files.view import View

_COMPILED_SOURCE = re.compile(r".*\.(c|cc|cpp|cxx|cu|cuh|h|hpp|pyx|rs|f90)")
_MAKEFILE = re.compile(r"/(GNUm|M|m)akefile$")
_RULE = re.compile(r"(?m)^([^\s#:=][^#:=\n]*):(?!=)([^#;=\n]*)")


def _stamps(root: str) -> Iterator[tuple[str, tuple[int, int] | None]]:
    """Yield each entry under a folder, parents first, with what tells a file from its replacement."""
    for parent, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != "__pycache__"]
        for path in (f"{parent}/{name}" for name in folders + files):
            status = os.lstat(path)
            is_folder = os.path.isdir(path) and not os.path.islink(path)
            yield path, None if is_folder else (status.st_ino, status.st_mtime_ns)


def _sources_in(makefile: str) -> list[str]:
    """Return the files that a Makefile's rules need, and that none of them makes."""
    rules = _RULE.findall(Path(makefile).read_text(errors="replace"))
    made, needed = ({word for rule in rules for word in rule[side].split()} for side in (0, 1))
    return [os.path.normpath(os.path.join(os.path.dirname(makefile), name)) for name in needed - made]


class Workroom:
    """A `view` of the suite's folders and the home folder, without what runs and compilers have left in them."""

    def __init__(self, places: Places, times: RunTimes, home: Home) -> None:
        self.view, self._places, self._times = View(), places, times
        found = survey(places, times.read())
        self._left = {leftover.path for leftover in found.leftovers}
        caches = [folder for top in places.homes for folder in (top, f"{top}/.cache")]
        compiled = [path for top in caches for path in Path(top).glob("*") if _is_a_compilers(path)]
        hidden = [leftover for leftover in found.leftovers if not leftover.is_download]
        hidden += [Leftover(str(path), frozenset(), False, False) for path in compiled]
        self.view.hide(hidden, found, places, home, opened=[*found.nearby_folders, *caches])
        paths = [path for path, stamp in _stamps(self.view.root) if stamp and not os.path.islink(path)]
        sources = {source for path in paths if _MAKEFILE.search(path) for source in _sources_in(path)}
        for path in paths:
            # So that what the user once made by hand, against another build, counts as stale.
            if _COMPILED_SOURCE.fullmatch(path) or path in sources:
                os.utime(path)
        self._before = dict(_stamps(self.view.root))

    def products(self, build: str, installs: bool) -> dict[str, str]:
        """Return where each file or folder lies that the set-up made or changed, by the place that it belongs in.

        A place near the suite is relative to its folder, which on a cluster is another for each run. If the set-up
        `installs`, then what setuptools builds on its way is left out.
        """
        root = self.view.root
        made = {path for path, stamp in _stamps(root) if self._before.get(path, "") != stamp}
        tops = {path for path in made if os.path.dirname(path) not in made}
        installed = {os.path.dirname(path) for path in tops if installs and path.endswith(".egg-info")}
        # Without what setuptools drops on its way to the venv, most suites can run in their real folder.
        debris = {f"{folder}/{name}" for folder in installed for name in ("build", "dist")}
        products = {path[len(root) :]: path for path in tops - debris if not path.endswith(".egg-info")}
        return {self._place(path): kept for path, kept in (products | self._through_links(build)).items()}

    def _place(self, path: str) -> str:
        places = self._places
        is_nearby = any(Path(path).is_relative_to(folder) for folder in places.nearby)
        is_at_home = not is_nearby and any(Path(path).is_relative_to(folder) for folder in places.homes)
        return path if is_at_home else os.path.relpath(path, places.cwd)

    def _through_links(self, build: str) -> dict[str, str]:
        """Keep a copy of what it wrote into real folders, which the view only links to."""
        copies = {}
        for number, left in enumerate(survey(self._places, self._times.read()).leftovers):
            if build in left.builds and not (left.is_download or left.path in self._left):
                with suppress(OSError):
                    copies[left.path] = shutil.copy2(left.path, f"{self.view.root}/.kept-{number}")
        return copies


def _is_a_compilers(path: Path) -> bool:
    return (path.name.startswith(".") or path.parent.name == ".cache") and looks_generated(path.name)
