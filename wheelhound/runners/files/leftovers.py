"""Find the files that runs have left in a suite's folders and in the home folder."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from wheelhound import projects
from wheelhound.runners.files.run_times import Spans
from wheelhound.runners.files.walk import is_folder, walk

MOST_NEARBY, _MOST_AT_HOME = 20_000, 5_000
# People edit these while a search goes on. They are a run's only in a folder that a run made.
_USERS_OWN = re.compile(
    r"(test_.*|.*_test|conftest|__init__|setup)\.py|.*\.sh|Makefile"
    r"|(setup|tox|pytest|pyproject|wheelhound)\.(toml|ini|cfg)"
)
_PYTESTS_OWN = re.compile(r"/\.pytest_cache(/v/cache)?$")
_MOST_IN_TEMP = 500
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
    products: Mapping[str, str] = field(default_factory=dict)  # of the set-up: where each lies, by its place
    inputs: tuple[str, ...] = ()  # files that the suite only reads, whatever made them
    is_guarded: bool = False  # the build may do harm, so it gets a view of the suite's folders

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


def may_be_left(name: str, in_a_runs_folder: bool = False) -> bool:
    """Tell whether a file of this name is ever taken for a leftover."""
    return not (_HARMLESS.fullmatch(name) or (_USERS_OWN.fullmatch(name) and not in_a_runs_folder))


def shape(path: str) -> str:
    """Return a path without its numbers and hashes."""
    return _VARYING.sub("#", path)


def looks_generated(relative: str) -> bool:
    return bool(_GENERATED.search(relative))


def looks_downloaded(relative: str) -> bool:
    return bool(_DOWNLOADED.search(relative)) and not _GENERATED.search(relative)


def downloads_among(folder: str, names: Collection[str]) -> set[str]:
    """Return those of a folder's files that look downloaded. `folder` is relative to a watched one."""
    found = {name for name in names if looks_downloaded(f"{folder}/{name}")}
    # A model comes with small files of every kind.
    return found | {name for name in names if folder and found and not _GENERATED.search(name)}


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
    given = [*places.inputs, *(path for path in places.named if path.endswith(".py"))]
    if _PYTESTS_OWN.search(folder):
        return []
    is_a_runs = folder not in places.nearby and spans.made(folder)
    files = [e for e in entries if (e.is_symlink() or not is_folder(e)) and may_be_left(e.name, is_a_runs)]
    writers = {entry.name: spans.writers(entry) for entry in files if entry.path not in given}
    left = {name: frozenset(span.build for span in runs) for name, runs in writers.items() if runs}
    if not left:
        return []
    # Beside `engine-v1`, an older `engine-v2` is most likely from a run that the user made by hand.
    shapes = set(map(shape, left))
    left = {name: frozenset() for name in writers if shape(name) in shapes} | left
    root = next((r for r in (*places.nearby, *places.homes) if Path(folder).is_relative_to(r)), folder)
    downloads = downloads_among(folder[len(root) :], left)
    return [
        Leftover(f"{folder}/{name}", builds, is_nearby, name in downloads) for name, builds in left.items()
    ]


def at_fixed_places_in_temp(places: Places, spans: Spans) -> list[Leftover]:
    """Find what this suite's runs made in the temporary folder under a name of their own choosing."""
    here = spans.within(places.cwd)

    def is_made(entry: os.DirEntry[str]) -> bool:
        # What `tempfile` makes is private, and nobody knows its name afterwards.
        with suppress(OSError):
            return here.made(entry.path) and bool(entry.stat(follow_symlinks=False).st_mode & 0o044)
        return False

    def enters(folder: os.DirEntry[str]) -> bool:
        return not folder.is_symlink() and folder.path not in places.nearby and is_made(folder)

    found = []
    for folder, entries in walk([places.temp], _MOST_IN_TEMP + _count(places.temp), enters):
        found += _left_in(folder, list(filter(is_made, entries)), here, places, is_nearby=False)
    return found


def _count(folder: str) -> int:
    with suppress(OSError):
        return len(os.listdir(folder))
    return 0
