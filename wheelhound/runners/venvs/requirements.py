"""What the user asks to have installed besides the build."""

import re
from collections.abc import Iterator
from pathlib import Path

from wheelhound._core.config import Environment
from wheelhound._core.errors import UsageError
from wheelhound._core.text import half_width, read_text


def requested(environment: Environment) -> list[str]:
    """Return the lines of `--with` and `--requirements`."""
    lines = [half_width(line).strip() if "/" not in line else line for line in environment.with_]
    for path in environment.requirements:
        lines += requirement_lines(Path(path))
    return lines


def requirement_lines(path: Path, parents: tuple[Path, ...] = ()) -> Iterator[str]:
    """Yield a file's requirements and options, with those of the files that it includes."""
    if path.resolve() in parents:
        raise UsageError(f"{path} includes itself. Remove that -r line.")
    for line in read_text(path, "the requirements file").replace("\\\n", "").split("\n"):
        line = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", half_width(line)).strip()
        if included := re.fullmatch(r"(?:-r|--requirement)[ =]*(.+)", line):
            yield from requirement_lines(path.parent / included[1], (*parents, path.resolve()))
        elif relative := re.fullmatch(r"((?:-c|--constraint)[ =]*)([^:]+)|(?:-e +)?()(\..*)", line):
            target = (path.parent / (relative[2] or relative[4])).absolute()
            yield f"{relative[1] or ''}{target.as_uri()}"
        elif line:
            yield line
