"""Resolve requirements to pins, as they would have resolved at some time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelhound._core.errors import NoBuild, UsageError
from wheelhound.builds import settings
from wheelhound.builds.index import published
from wheelhound.builds.interpreter import Interpreter
from wheelhound.builds.transport import get_page, local_path
from wheelhound.builds.uv import UvFailed, uv

# What uv.toml may say otherwise, and would change the form of the pins.
PLAINLY = ("--no-generate-hashes", "--no-universal")
_NOT_FOUND = re.compile(r"([\w.-]+)\s+was\s+not\s+found\s+in\s+the\s+package\s+registry")
_UNDATED = re.compile(r"(?m)^warning: `?([\w.]+)-\S+ is missing an upload date")


@dataclass(frozen=True)
class Exactly:
    """For a search among dependencies: no date gives way, and each pin ends in `# via` and what requires it."""

    until: str | None = None  # an ISO time
    constraints: tuple[str, ...] = ()


def _cutoffs(as_of: str | None, python: Interpreter, dated: Sequence[str]) -> Iterator[list[str]]:
    """Yield uv's options for each attempt, the most faithful to the date first."""
    if as_of:
        # Nothing from before the interpreter's own release has wheels for it.
        start = max(datetime.fromisoformat(as_of), python.released + timedelta(days=61)).astimezone(UTC)
        dates = [f"{start + timedelta(days):%Y-%m-%dT%H:%M:%SZ}" for days in (1, 180, 730)]
        for date in dates:
            yield ["--exclude-newer", date, "--only-binary", ":all:"]
        yield ["--exclude-newer", dates[0]]
        # What the user added may be newer. Still date the rest.
        names = [name for line in dated for name in re.findall(r"^[\w.-]+", line)]
        yield [f"--exclude-newer-package={name}={dates[0]}" for name in names]
    yield []


def resolve(
    lines: Sequence[str],
    python: Interpreter,
    scratch: Path,
    *,
    as_of: str | None = None,
    added: Sequence[str] = (),
    preferred: Sequence[str] = (),
    excluded: str = "",
    index_url: str | None = None,
    exactly: Exactly | None = None,
    never_compiled: Sequence[str] = (),
) -> tuple[str, ...]:
    """Return the pins of `lines` and `added`, or raise UvFailed.

    The date gives way sooner for what was `added`. `preferred` pins are kept where they fit.
    """
    wanted = [Path(line).as_uri() if line.startswith("/") else line for line in (*lines, *added)]
    if not wanted:
        return ()
    (scratch / "wanted.in").write_text("\n".join(wanted), encoding="utf-8")
    (scratch / "excluded.txt").write_text(excluded)
    command = ["pip", "compile", "wanted.in", "--python", python.path, "--excludes", "excluded.txt", *PLAINLY]
    command += [
        "--output-file",
        "pins.txt",
        "--no-header",
        "--emit-index-url",
        "--emit-find-links",
        *(f"--only-binary={name}" for name in never_compiled),
    ]
    cutoffs = _cutoffs(as_of, python, lines)
    if exactly:
        (scratch / "constraints.txt").write_text("\n".join(exactly.constraints), encoding="utf-8")
        command += ["--constraints", "constraints.txt", "--annotation-style", "line", "--annotate"]
        cutoffs = iter([["--exclude-newer", exactly.until]]) if exactly.until else cutoffs
    else:
        command.append("--no-annotate")
    own_sources = any(re.match(r"-[if]|--(extra-)?index-url|--find-links", line) for line in wanted)
    variables, undated = settings.for_uv(index_url), set[str]()
    for cutoff in cutoffs:
        while True:
            (scratch / "pins.txt").write_text("\n".join(pin for pin in preferred if "==" in pin))
            exempt = [f"--exclude-newer-package={name}=false" for name in sorted(undated)] if cutoff else []
            try:
                text = uv(
                    command + cutoff + exempt,
                    cwd=scratch,
                    doing="resolve dependencies",
                    variables=variables,
                    image=python.image,
                )
            except UvFailed as error:
                refusal = error
            else:
                return tuple(
                    pin for pin in text.splitlines() if pin.strip() and (own_sources or pin[0] != "-")
                )
            # A package that only an index without dates has must not cancel the dating of the others.
            if not (more := set(_UNDATED.findall(refusal.output)) - undated):
                break
            if exactly and exactly.until:
                # Only a package that is pinned anyway can do without dates.
                pinned = _pinned([*wanted, *preferred])
                loose = {name for name in more if canonicalize_name(name) not in pinned}
                _check_dated(loose, index_url, python)
                if not (more := more - loose):
                    break
            undated |= more
    for name in _NOT_FOUND.findall(refusal.output):
        _check_login(name)
    raise refusal


def _pinned(lines: Sequence[str]) -> set[str]:
    return {canonicalize_name(found[1]) for line in lines if (found := re.match(r"([\w.-]+)\S* ?==", line))}


def _check_dated(names: set[str], index_url: str | None, python: Interpreter) -> None:
    """Refuse a package that has no dates at all. A few files without one, as in --find-links, do no harm."""
    undated = (
        name for name in names if not any(each.uploaded for each in published(name, index_url, python))
    )
    if loose := sorted(map(canonicalize_name, undated)):
        raise UsageError(
            f"The index gives no upload times for {', '.join(loose)}, so a date says nothing. Pin that with "
            "--with NAME==VERSION, or give files of pins, such as pip freeze writes, as --good and --bad."
        )


def _check_login(package: str) -> None:
    """uv takes a 403 for a missing package, as object stores mean it. But no default index is one of those."""
    index = settings.default_index()
    try:
        if index and not local_path(index):
            get_page(f"{index.rstrip('/')}/{package}/", "*/*")
    except NoBuild as error:
        if "HTTP 403" in str(error):
            raise UsageError(
                f"The index refuses the login: {error}. Put one in ~/.netrc or in its URL."
            ) from None
