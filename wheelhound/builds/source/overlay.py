"""A commit's Python files laid over another commit's wheel: nearly free, and only as true as the rest is alike."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from packaging.requirements import InvalidRequirement, Requirement

from wheelhound._core.errors import NoBuild
from wheelhound.builds.git import Repository
from wheelhound.builds.placement import Placement, python_files
from wheelhound.builds.source.monorepo import Monorepo, table
from wheelhound.builds.wheel import Wheel

_EXTENSION = re.compile(r"(\.[\w-]+)?\.(so|pyd)$")


def overlaid(
    wheel: Wheel, repository: Repository, base: str, commit: str, store: Callable[[bytes], str]
) -> dict[str, str]:
    """Return the files of a wheel of `base`, changed as the repository changes from there to `commit`.

    `store` keeps a file's content and returns its object.
    """
    sources = python_files(wheel)
    then, now = (_in_wheel(wheel, sources, repository, each) for each in (base, commit))
    if not now:
        raise NoBuild("the wheel's Python files are not in it")
    old, new = repository.tree(base), repository.tree(commit)
    kinds = {PurePosixPath(path).suffix for path in wheel.files.keys() & then.keys()} | {".py"}
    files = {path: name for path, name in wheel.files.items() if path in now or path not in then}
    changed = {
        path: place
        for path, place in now.items()
        if (path in wheel.files if path in then else PurePosixPath(path).suffix in kinds)
        and new[place] != old.get(then.get(path, ""))
        and not (wheel.is_stamp(path) and path in wheel.files and path not in then)
    }
    contents = repository.contents(commit, changed.values())
    files |= {path: store(contents[place]) for path, place in changed.items()}
    # mypyc and Cython compile some Python files, and the compiled twin would be imported in their place.
    twins = {path for path in files if _EXTENSION.search(path) and _EXTENSION.sub(".py", path) in then}
    return {path: name for path, name in sorted(files.items()) if path not in twins}


def _in_wheel(wheel: Wheel, sources: list[str], repository: Repository, commit: str) -> dict[str, str]:
    """Return a commit's files, by the path that each would have in the wheel."""
    tree = repository.tree(commit)
    placement = Placement(sources, tree)
    lone = {path: place for path in sources if (place := placement.in_tree(path)) and place in tree}
    return lone | placement.in_packages(tree)


def requirements(wheel: Wheel, monorepo: Monorepo, subdirectory: str | None) -> list[str]:
    """Return the wheel's requirements, with the commit's own in their place where its pyproject.toml states them."""
    try:
        texts = monorepo.texts.get(monorepo.folder_of(wheel.name, subdirectory), {})
        stated = table(texts.get("pyproject.toml"), "project").get("dependencies")
        own = [str(Requirement(line)) for line in stated or ()]
    except (NoBuild, InvalidRequirement):
        return wheel.requires
    return (
        wheel.requires
        if stated is None
        else own + [line for line in wheel.requires if re.search(r"\bextra *==", line)]
    )
