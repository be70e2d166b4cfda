"""Find the files that runs have left in a suite's folders and in the home folder, and see which a run reads."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wheelhound import projects
from wheelhound.runners.files.run_times import Spans
from wheelhound.runners.files.walk import is_folder, walk

MOST_NEARBY, _MOST_AT_HOME = 20_000, 5_000
# People edit these while a search goes on, and no run makes them.
_USERS_OWN = re.compile(r"(test_.*|.*_test|conftest|__init__|setup)\.py|.*\.(sh|toml|ini|cfg)|Makefile")
_HARMLESS = re.compile(
    r".*\.(log|pyc|swp)|nohup\.out|\.coverage.*|.*[._]history|\.[Xx]authority|\.xsession.*"
)
# Other programs' folders. They are busy or huge, and would use up the limit.
_OTHERS_AT_HOME = (
    *(".config", ".local", ".ssh", ".gnupg", ".mozilla", ".thunderbird", ".vscode-server", ".var", "snap"),
    *(".pyenv", ".conda", ".cargo", ".rustup", ".npm", ".nvm", ".m2", ".gradle", ".docker", ".ccache"),
    *(".cache/mozilla", ".cache/chromium", ".cache/google-chrome", ".cache/JetBrains", ".cache/ccache"),
)
_DOWNLOADED = re.compile(
    r"(?i)\.(pdi?params|safetensors|ckpt|pth?|onnx|h5|gguf|npz|tar|tgz|gz|xz|bz2|zip)$"
    r"|(?<![a-z])(models?|weights?|data(sets?)?|checkpoints?|downloads?|pretrained|hub)(?![a-z])"
)
_GENERATED = re.compile(
    r"(?i)\.(so|o|a|cubin|ptx|plan|py)$|(?<![a-z])(engines?|trt|jit|kernels?|build|compiled|opt_cache|extensions?"
    r"|autotune|export(ed)?)(?![a-z])"
)
_VARYING = re.compile(r"[0-9a-f]{7,}|\d+")


@dataclass(frozen=True)
class Places:
    """Where a suite's runs are watched."""

    cwd: str
    named: tuple[str, ...]  # the files and folders that its commands name
    env: Mapping[str, str]  # the tests' variables
    own: tuple[str, ...]  # Wheelhound's folders

    @property
    def nearby(self) -> list[str]:
        return [*filter(os.path.isdir, self.named), self.cwd]

    @property
    def homes(self) -> list[str]:
        """The home folder, and the caches that variables put elsewhere."""
        names = [name for name in self.env if name.endswith("HOME") or "CACHE" in name]
        wanted = [name for name in names if name == "HOME" or not name.startswith(("CUDA", "JAVA", "CUDNN"))]
        return [os.path.normpath(self.env[name]) for name in wanted if self.env[name].startswith("/")]

    @property
    def temp(self) -> str:
        return self.env.get("TMPDIR") or "/tmp"


@dataclass(frozen=True)
class Leftover:
    path: str
    builds: frozenset[str]  # whose runs may have written it
    is_nearby: bool  # in the suite's folders, and not in the home folder
    is_download: bool  # by its looks


def may_be_left(name: str) -> bool:
    """Tell whether a file of this name is ever taken for a leftover."""
    return not (_USERS_OWN.fullmatch(name) or _HARMLESS.fullmatch(name))


def looks_downloaded(relative: str) -> bool:
    return bool(_DOWNLOADED.search(relative)) and not _GENERATED.search(relative)


@dataclass(frozen=True)
class Survey:
    """The leftovers at one moment."""

    leftovers: list[Leftover]
    nearby_folders: list[str]
    spans: Spans


def survey(places: Places, spans: Spans) -> Survey:
    """Find what runs in this working directory left there, and what any run left in the home folder."""
    home = places.env.get("HOME", "/")
    skipped = {*places.own, *(f"{home}/{name}" for name in (*_OTHERS_AT_HOME, *projects.DOWNLOAD_FOLDERS))}
    here, found, folders = spans.within(places.cwd), list[Leftover](), list[str]()

    def enters_nearby(folder: os.DirEntry[str]) -> bool:
        return folder.path not in skipped and not (folder.is_symlink() and here.writers(folder))

    def enters_home(folder: os.DirEntry[str]) -> bool:
        if folder.path in skipped or folder.path in places.nearby:
            return False
        is_personal = folder.path.startswith(f"{home}/") and not folder.path.startswith(f"{home}/.")
        return not is_personal or bool(spans.writers(folder))

    for folder, entries in walk(places.nearby, MOST_NEARBY, enters_nearby, lambda f: bool(here.writers(f))):
        folders.append(folder)
        found += _left_in(folder, entries, here, places, is_nearby=True)
    homes = [folder for folder in places.homes if folder not in (*places.nearby, *skipped, "/")]
    for folder, entries in walk(homes, _MOST_AT_HOME, enters_home, lambda f: bool(spans.writers(f))):
        found += _left_in(folder, entries, spans, places, is_nearby=False)
    return Survey(found, folders, spans)


def _left_in(
    folder: str, entries: list[os.DirEntry[str]], spans: Spans, places: Places, is_nearby: bool
) -> list[Leftover]:
    scripts = [path for path in places.named if path.endswith(".py")]
    files = [e for e in entries if (e.is_symlink() or not is_folder(e)) and may_be_left(e.name)]
    writers = {entry.name: spans.writers(entry) for entry in files if entry.path not in scripts}
    left = {name: frozenset(span.build for span in runs) for name, runs in writers.items() if runs}
    if not left:
        return []
    # Beside `engine-v1`, an older `engine-v2` is most likely from a run that the user made by hand.
    shapes = {_VARYING.sub("#", name) for name in left}
    left = {name: frozenset() for name in writers if _VARYING.sub("#", name) in shapes} | left
    root = next((r for r in (*places.nearby, *places.homes) if Path(folder).is_relative_to(r)), folder)
    inner = folder[len(root) :]
    # A model comes with small files of every kind.
    beside_a_model = bool(inner) and any(looks_downloaded(f"{inner}/{name}") for name in left)

    def is_download(name: str) -> bool:
        return looks_downloaded(f"{inner}/{name}") or (beside_a_model and not _GENERATED.search(name))

    return [
        Leftover(f"{folder}/{name}", builds, is_nearby, is_download(name)) for name, builds in left.items()
    ]


class ReadWatch:
    """Tells which of some files are read from now on, by their access times."""

    def __init__(self, leftovers: Iterable[Leftover]) -> None:
        self._before: dict[Leftover, os.stat_result] = {}
        for leftover in leftovers:
            with suppress(OSError):
                status = os.lstat(leftover.path)
                if status.st_atime_ns >= status.st_mtime_ns:  # Linux may not note another read
                    times = (status.st_mtime_ns - 10**9, status.st_mtime_ns)
                    os.utime(leftover.path, ns=times, follow_symlinks=False)
                self._before[leftover] = os.lstat(leftover.path)

    def read(self) -> list[Leftover]:
        """Return those that were read, and are still there."""
        return [
            leftover
            for leftover, before, after in self._statuses()
            if after.st_ino == before.st_ino and after.st_atime_ns != before.st_atime_ns
        ]

    def maybe_used(self) -> list[Leftover]:
        """Return those too of which the times cannot tell: replaced, empty, or on a disk that notes no reads."""
        return [
            leftover
            for leftover, before, after in self._statuses()
            if (after.st_ino, after.st_atime_ns) != (before.st_ino, before.st_atime_ns)
            or (before.st_size == 0 and after.st_mtime_ns == before.st_mtime_ns)
            or os.statvfs(os.path.dirname(leftover.path)).f_flag & getattr(os, "ST_NOATIME", 0)
        ]

    def _statuses(self) -> list[tuple[Leftover, os.stat_result, os.stat_result]]:
        statuses = []
        for leftover, before in self._before.items():
            with suppress(OSError):
                statuses.append((leftover, before, os.lstat(leftover.path)))
        return statuses
