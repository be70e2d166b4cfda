"""Where a wheel's files lie in a repository's tree."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from wheelhound.builds.wheel import Outline

_ELSEWHERE = {"test", "tests", "testing", "examples", "docs", "vendor", "_vendor", "third_party", "build"}


def python_files(wheel: Outline) -> list[str]:
    """Return the wheel's Python files, less those that every build writes anew."""
    return [path for path in wheel.files if path.endswith(".py") and not wheel.is_stamp(path)]


def _split(path: str) -> tuple[str, str]:
    """Return a wheel path's top-level folder with its slash, or "" for a lone module, and the rest."""
    top, slash, rest = path.partition("/")
    if top.endswith(".data") and rest.startswith(("purelib/", "platlib/")):
        inner_top, inner_rest = _split(rest[8:])
        return f"{top}/{rest[:8]}{inner_top}", inner_rest
    return (top + slash, rest) if slash else ("", path)


class Placement:
    """For each top-level folder of a wheel, the folder of the tree that holds most of its files."""

    def __init__(self, wheel_paths: Iterable[str], tree: Collection[str]) -> None:
        by_name = defaultdict(list)
        for path in tree:
            if path.endswith(".py"):
                by_name[path.rpartition("/")[2]].append(path)
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        for top, rest in map(_split, wheel_paths):
            for path in by_name[rest.rpartition("/")[2]]:
                if path == rest or path.endswith(f"/{rest}"):
                    votes[top][path.removesuffix(rest)] += 1
        self.folders: dict[str, str] = {}
        for top, counts in sorted(votes.items(), reverse=True):  # lone modules last
            ranked = sorted(counts, key=lambda folder: self._likelihood(top, folder, counts[folder]))
            # Any package has an __init__.py, so one file in common shows nothing without the folder's name.
            if self._likelihood(top, ranked[-1], counts[ranked[-1]])[0] > 1 or not top:
                self.folders[top] = ranked[-1]

    def _likelihood(self, top: str, folder: str, count: int) -> tuple[int, bool, int]:
        if top:
            is_named = f"/{folder}".endswith("/" + "/".join(top.split("/")[-2:])) or folder == "src/"
        else:
            is_named = any(known == folder + name for name, known in self.folders.items())
        return count * (3 if is_named else 1), _ELSEWHERE.isdisjoint(folder.split("/")), -len(folder)

    def in_tree(self, wheel_path: str) -> str | None:
        """Return where a file of the wheel would lie."""
        top, rest = _split(wheel_path)
        return self.folders[top] + rest if top in self.folders else None

    def in_packages(self, tree: Iterable[str]) -> dict[str, str]:
        """Return the tree's files that lie in the wheel's packages, by the path that each would have there."""
        packages = [(top, folder) for top, folder in self.folders.items() if top]
        return {
            top + path[len(folder) :]: path
            for path in tree
            for top, folder in packages
            if path.startswith(folder)
        }
