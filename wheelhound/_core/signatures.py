"""Read a failure's signature from its output, and tell whether two failures are the same one."""

import difflib
import math
import re
import signal
from contextlib import suppress
from dataclasses import dataclass

from wheelhound import projects
from wheelhound._core import crashes
from wheelhound._core.model import Failure, Outcome
from wheelhound.projects.project import LogFormat

_READ_CHARACTERS = 200_000
_TRACEBACK = "Traceback (most recent call last):"
_GROUP_MARGIN = re.compile(r"(?m)^ +(?:\| ?|\+[-+][-+ \d]*$)")
_FRAME = re.compile(r'(?m)^ +File "([^"\n]{1,999})", line (\d+)(?:,? in (\S+))?')
_EXCEPTION = re.compile(r"(?m)^(?:E +)?((?:[A-Za-z_][\w<>]{0,80}\.){0,9}[A-Za-z_]\w{0,80})(?:: ?(.*))?$")
_EXCEPTION_NAME = re.compile(r"(Error|Exception|Warning|Exit|Failed|NotMet)$")
_NAME_WHAT_IS_MISSING = ("ImportError", "ModuleNotFoundError", "NameError")
# The built-in suites print it, as PaddleTest does. Any test may.
ACCURACY_LINE = re.compile(
    r"total: ?(\d+) diff count: ?(\d+) max: ?([\w.+-]+) delta: ?(\d[\d.]*(?:e[+-]?\d+)?)"
)
_QUOTED = re.compile(r"'([\w.]+)'")
_TOLERANCE = re.compile(r"Not equal to tolerance|Mismatched elements|Arrays are not almost equal")
# One heap corruption ends in any of these, by chance.
_MEMORY_SIGNALS = {"SIGSEGV", "SIGABRT", "SIGBUS"}
_FATAL_SIGNALS = _MEMORY_SIGNALS | {"SIGFPE", "SIGILL", "SIGKILL"}


@dataclass(frozen=True)
class Accuracy:
    """One `total: N diff count:C max:X delta:D` line. The numbers stay as they were printed."""

    total: int
    count: int
    largest: str
    delta: str

    def __str__(self) -> str:
        return f"total: {self.total} diff count:{self.count} max:{self.largest} delta:{self.delta}"


def accuracy(text: str) -> Accuracy | None:
    """Return the text's last failing accuracy line, else its last one."""
    found = [Accuracy(int(n), int(c), x, d) for n, c, x, d in ACCURACY_LINE.findall(text)]
    return next(reversed([line for line in found if line.count] or found), None)


def measured(outcome: Outcome) -> tuple[float | None, float | None]:
    """Return the metric or the largest difference, and the tolerance, where they are finite numbers."""
    if outcome.metric is not None:
        return outcome.metric, None
    with suppress(ValueError):
        if (line := accuracy(outcome.text)) and math.isfinite(float(line.largest) + float(line.delta)):
            return float(line.largest), float(line.delta)
    return None, None


def signal_name(code: int) -> str | None:
    """Return the signal that an exit code stands for, if any."""
    try:
        name = signal.Signals(-code if code < 0 else code - 128).name
    except ValueError:
        return None
    return name if code < 0 or name in _FATAL_SIGNALS else None  # a shell reports a signal as 128 + N


def _exception(text: str) -> tuple[str, str, str] | None:
    """The last exception's type and message, and the traceback above it."""
    if f"Exception Group {_TRACEBACK}" in text:  # its last member stands for a group
        text = _GROUP_MARGIN.sub("", text)
    start = text.rfind("\n" + _TRACEBACK) + 1 or text.rfind(_TRACEBACK)
    if (
        start >= 0
        and _FRAME.search(text, start)
        and (found := _EXCEPTION.search(text, start + len(_TRACEBACK)))
    ):
        stack = text[start : found.start()]
    else:
        named = [m for m in _EXCEPTION.finditer(text) if _EXCEPTION_NAME.search(m[1]) and m[2] is not None]
        if not named:
            return None
        found, stack = named[-1], text[: named[-1].start()]
    return found[1].rpartition(".")[2], ((found[2] or "") + text[found.end() :])[:8000], stack


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:300]


def last_error(output: str) -> str:
    """Return the exception that ends the output, or else its last lines."""
    if exception := _exception(output[-_READ_CHARACTERS:]):
        return f"{exception[0]}: {exception[1]}"
    return "\n".join(output.strip().rsplit("\n", 3)[-3:])


def first_group(pattern: re.Pattern[str], text: str) -> str:
    """Return the group that matched at the pattern's first match, or nothing."""
    found = pattern.search(text)
    return next(filter(None, found.groups()), "") if found else ""


def read_failure(output: str, code: int = 1, timed_out: bool = False, package: str | None = None) -> Failure:
    """Return the signature of a failed run of this package."""
    text = output[-_READ_CHARACTERS:]
    logs = projects.behind(text, package).logs
    if timed_out:  # first, because Paddle answers SIGTERM with the same block as a crash
        return Failure(kind="hang", message="timed out")
    if name := signal_name(code):
        kernel = first_group(logs.crashed_kernel, text)
        place = f"{kernel}Kernel" if kernel else crashes.site(text)
        message = f"killed by {name}" + (f" in {place}" if place else "")
        return Failure(kind="signal", name=name, operator=kernel, message=message, paths=_paths(text, logs))
    if (exception := _exception(text)) is None:
        if (line := accuracy(text)) and line.count:
            return Failure(kind="tolerance", message=str(line))
        return Failure(kind="exit", name=str(code), message=f"exit {code}: {_last_line(text)}".rstrip(": "))
    name, detail, stack = exception
    frames = _FRAME.findall(stack)
    inner = [frame for frame in frames if "site-packages" in frame[0] and "/_wheelhound/" not in frame[0]]
    own = [frame for frame in frames if not re.search(r"site-packages|/lib/python3|^<(?!string>)", frame[0])]
    headline = logs.headline.split(detail)[-1].lstrip("\n ").partition("\n")[0]
    missed = name == "AssertionError" and (accuracy(detail) or _TOLERANCE.search(detail))
    return Failure(
        kind="tolerance" if missed else "exception",
        name=name,
        message=f"{name}: {headline[:500]}".rstrip(": "),
        error_class=first_group(logs.error_class, detail),
        operator=first_group(logs.operator, detail),
        frames=[function for _, _, function in inner[-3:]],
        site=",".join(f"{path.rpartition('/')[2]}:{line}" for path, line, _ in own[-2:]),
        paths=_paths(stack + detail, logs),
        on_import=name in ("ImportError", "ModuleNotFoundError")
        or any(
            function in ("<module>", "") and not path.endswith("__main__.py") for path, _, function in inner
        ),
    )


def _paths(text: str, logs: LogFormat) -> list[str]:
    python = [
        path.rpartition("site-packages/")[2] for path, _, _ in _FRAME.findall(text) if "site-packages" in path
    ]
    native = [path.replace("\\", "/") for path in logs.native_source.findall(text)]
    return list(dict.fromkeys(python + native))[-12:]


def _wording(message: str) -> list[str]:
    return re.sub(r"\S*/\S*|0x\w+|[-+]?\d[\d.e+-]*", "#", message.partition(": ")[2][:300].lower()).split()


def reads_alike(a: str, b: str) -> bool:
    """Whether two error messages may be one. People quote only a part, or only the type."""
    first, second = _wording(a), _wording(b)
    shared = sum(block.size for block in difflib.SequenceMatcher(None, first, second).get_matching_blocks())
    return shared >= min(len(first), len(second)) / 2


def same(a: Failure, b: Failure) -> bool:
    """Tell whether two failures are one, whatever became of its numbers, paths and wording."""

    def clash(x: str, y: str) -> bool:
        return bool(x and y and x != y)

    if a.kind != b.kind or clash(a.operator, b.operator):
        return False
    if a.kind == "signal":
        return a.name == b.name or {a.name, b.name} <= _MEMORY_SIGNALS
    if a.name != b.name or clash(a.error_class, b.error_class) or clash(a.site, b.site):
        return False
    if a.on_import != b.on_import:
        return False
    if a.name in _NAME_WHAT_IS_MISSING:
        return _QUOTED.findall(a.message)[:1] == _QUOTED.findall(b.message)[:1]
    if a.kind != "exception" or not a.frames or not b.frames or a.frames[-1] == b.frames[-1]:
        return True
    # Raised elsewhere: the same failure after a refactoring only if it still reads alike.
    return difflib.SequenceMatcher(None, _wording(a.message), _wording(b.message)).ratio() >= 0.5
