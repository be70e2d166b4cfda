"""Pure: the order in which ever shorter forms of a script are tried, and which are not worth a run."""

import re
from collections.abc import Callable
from contextlib import suppress

from wheelhound._core.errors import PartOutOfTime
from wheelhound.bisect.explaining import edits

SHORT = 15  # lines; such a script is read at a glance
# Takes a script. If that shows the failure, it returns the numbers of its lines in the traceback.
Shows = Callable[[str], list[int] | None]


def length(source: str) -> int:
    return sum(bool(line.strip()) for line in source.split("\n"))


def _lines(source: str) -> list[str]:
    return [line.strip() for line in source.split("\n")]


class _Shrinking:
    """`forms` all show the failure, and each is shorter than the one before."""

    def __init__(self, source: str, traceback: list[int], shows: Shows) -> None:
        self.forms, self._current, self._shows = [source], source, shows
        self._failing = {_lines(source)[number - 1] for number in traceback}
        self._words = [set(re.findall(r"\w+", line)) for line in self._failing]
        self._unbound, self._refused, self._prunes = edits.unbound(source), set[str](), False

    def takes(self, candidate: str) -> bool:
        """Go on from a candidate if it shows the failure, at what is left of the lines that showed it first."""
        if candidate == self._current:
            return True
        try:
            if candidate in self._refused or edits.unbound(candidate) - self._unbound:
                return False
        except SyntaxError:  # the parser takes more than the compiler does
            return False
        traceback = self._shows(candidate)
        failing = {_lines(candidate)[number - 1] for number in traceback or ()}
        is_same = all(
            any(set(re.findall(r"\w+", line)) <= words for words in self._words) for line in failing
        )
        if traceback is None or (self._words and not is_same):
            self._refused.add(candidate)
            return False
        self._current, self._failing = candidate, failing
        if length(candidate) < length(self.forms[-1]):
            self.forms.append(candidate)
        return True

    def _tidy(self, source: str) -> str:
        return edits.pruned(source) if self._prunes else source

    def _drops_lines(self, candidate: str) -> bool:
        candidate = self._tidy(candidate)
        is_part = self._failing <= set(_lines(candidate)) <= {*_lines(self._current), "pass", ""}
        is_shorter = is_part and length(candidate) < length(self._current)
        return candidate == self._current or (is_shorter and self.takes(candidate))

    def _drops_uses(self, candidate: str) -> bool:
        """Other edits would only make the code hard to read."""
        candidate = self._tidy(candidate)
        is_looser = edits.uses(candidate) < edits.uses(self._current)
        return candidate == self._current or (is_looser and self.takes(candidate))

    def shrink(self, traceback: list[int]) -> None:
        from pysource_minimize import minimize

        # What comes after the failure may fail too, for another reason.
        self.takes(edits.cut_after(self._current, traceback))
        self._prunes = self.takes(edits.pruned(self._current))
        minimize(self._current, self._drops_lines, retries=0)
        while length(self._current) > SHORT:
            before = self._current
            while any(map(self.takes, map(self._tidy, edits.inlined(self._current)))):
                pass
            if self._current == before:
                minimize(self._current, self._drops_uses, retries=0)
            if self._current == before:
                return
            minimize(self._current, self._drops_lines, retries=0)


def shrunk(source: str, traceback: list[int], shows: Shows) -> list[str]:
    """Return ever shorter forms of a script, until none is found or the time is up. It is as `ast.unparse` gives it."""
    shrinking = _Shrinking(source, traceback, shows)
    with suppress(PartOutOfTime):
        shrinking.shrink(traceback)
    return shrinking.forms[1:]
