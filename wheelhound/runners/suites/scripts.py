"""Learn from a command's scripts which tools and folders it is going to use."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

_WORD = re.compile(r"""[^\s"'`;&|()<>=,\[\]]+""")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_MOST_SCRIPTS = 20


def _code(path: Path) -> str:
    """Return a script without its comments. Of Python, only the imports and the strings are kept."""
    with suppress(OSError), path.open(encoding="utf-8", errors="replace") as stream:
        text = re.sub(r'(?ms)(^|\s)#[^\n]*|""".*?"""', "", stream.read(100_000))
        if path.suffix == ".py":
            return " ".join(re.findall(r"""(?m)^\s*import .*|"[^"\n]*"|'[^'\n]*'""", text))
        return "" if "\0" in text else text
    return ""


def scripts_of(argv: Sequence[str], cwd: Path) -> list[str]:
    """Return the words of a command, of the scripts that it names, and of the shell scripts that those name."""
    words = _WORD.findall(" ".join(argv))
    is_make = "make" in map(os.path.basename, words)
    waiting = [cwd / word for word in words if word.endswith((".py", ".sh", ".mk")) or word.startswith("./")]
    waiting += [cwd / word / name for word in (".", *words) for name in _MAKEFILES if is_make]
    read: set[Path] = set()
    while waiting and len(read) < _MOST_SCRIPTS:
        if os.path.isfile(script := waiting.pop(0)) and script not in read:
            read.add(script)
            inner = _WORD.findall(_code(script))
            waiting += [top / word for word in inner if word.endswith(".sh") for top in (cwd, script.parent)]
            words += inner
    return words


def tools_in(words: Iterable[str], tools: Sequence[str]) -> list[str]:
    """Return those of the tools that are among the words, also as `pip3.7`, or with make's `@` before them."""
    used = {word.lstrip("@").rstrip("0123456789.") for word in words}
    return [tool for tool in tools if tool in used]


def places_in(words: Iterable[str], cwd: str) -> list[str]:
    """Return the folders beside `cwd` that the words lead into, as `cd ../ops` does."""
    paths = (os.path.normpath(os.path.join(cwd, word)) for word in words if re.match(r"\.\./+[^./]", word))
    folders = (
        path if os.path.isdir(path) else os.path.dirname(path) for path in paths if os.path.exists(path)
    )
    return [
        os.path.relpath(folder, cwd)
        for folder in dict.fromkeys(folders)
        if not Path(cwd).is_relative_to(folder)
    ]
