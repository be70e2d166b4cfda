"""Read a crash from a process's output: its signal, and Python's stack at that moment."""

import re
import signal

_WORDS = {
    "Segmentation fault": signal.SIGSEGV,
    "Aborted": signal.SIGABRT,
    "Floating point exception": signal.SIGFPE,
    "Floating-point exception": signal.SIGFPE,
    "Illegal instruction": signal.SIGILL,
    "Bus error": 7,  # SIGBUS and SIGKILL, which Windows lacks
    "Killed": 9,
}
_SAID = "|".join(_WORDS)
# By Python's faulthandler, and by glog's handler, which many C++ libraries put in its place.
_OWN_WORD = re.compile(rf"Fatal Python error: ({_SAID})|\*\*\* (SIG(?:SEGV|ABRT|FPE|ILL|BUS)) \(@")
_SHELLS_WORD = re.compile(rf"(?m)(?:^|\d |\] )({_SAID})(?:$|  | \(core)")
_DUMP = re.compile(
    rf"(Fatal Python error: (?:{_SAID}))\n"
    r"((?:\n|(?:Stack|Thread|Current thread)\b.*:\n|  \S.*(?:\n|$)|Extension modules: .*)*)"
)
_FRAME = re.compile(r'  File "(.+)", line (\d+) in (\S+)')
_RUNNERS = re.compile(
    r"/(_pytest|pluggy|pytest|xdist|execnet|unittest|_wheelhound)/|/bin/py\.?test$|runpy|^<frozen"
)
_MOST_FRAMES = 10


def signal_in(output: str, by_shell: bool = False) -> int | None:
    """Return the exit code of the crash that a process wrote of, or that the shell which started it did."""
    if by_shell:
        return next((-_WORDS[words] for words in reversed(_SHELLS_WORD.findall(output))), None)
    for words, name in reversed(_OWN_WORD.findall(output)):
        return -(_WORDS[words] if words else signal.Signals[name])
    return None


def _frames(dump: re.Match[str]) -> list[re.Match[str]]:
    crashed = dump[2].rpartition("Current thread 0x")[2].partition("\nThread 0x")[0]
    return [frame for frame in _FRAME.finditer(crashed) if not _RUNNERS.search(frame[1])][:_MOST_FRAMES]


def split_stack(output: str) -> tuple[str, str]:
    """Return the output without faulthandler's dumps, and the last dump cut down to the frames that matter."""
    dumps = list(_DUMP.finditer(output))
    if not dumps:
        return output, ""
    stack = [f"{dumps[-1][1]} (most recent call first)", *(frame[0] for frame in _frames(dumps[-1]))]
    return _DUMP.sub("", output).rstrip(), "\n".join(stack)


def site(output: str) -> str:
    """Return the innermost function of a crash, with its file and line, outside Python's own library."""
    for dump in reversed(list(_DUMP.finditer(output))):
        for path, line, function in (frame.groups() for frame in _frames(dump)):
            if "site-packages/" in path:
                return f"{function} ({path.rpartition('site-packages/')[2]}:{line})"
            if "/lib/python3" not in path:
                return f"{function} ({path.rpartition('/')[2]}:{line})"
    return ""
