"""Pure: the hunks between two texts, as a patch, and in a third text."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wheelhound._core.model import Span

_CONTEXT = 3


def lines_of(text: str) -> list[str]:
    """Split as git does. `splitlines` would also break at a form feed."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


@dataclass(frozen=True)
class Hunk:
    """Each span is of the broken side's lines, and then of the sound side's."""

    path: str
    spans: tuple[Span, ...] = ()  # none: the whole file, which one side lacks or which is no text


@dataclass(frozen=True)
class Pair:
    """One file's lines on both sides. None: that side lacks it."""

    path: str
    broken: list[str] | None
    sound: list[str] | None

    def hunks(self) -> list[Hunk]:
        if self.broken is None or self.sound is None:
            return [Hunk(self.path)]
        groups = difflib.SequenceMatcher(None, self.broken, self.sound, False).get_grouped_opcodes(_CONTEXT)
        found = [Hunk(self.path, tuple(code[1:] for code in group if code[0] != "equal")) for group in groups]
        return found or [Hunk(self.path)]

    def spans(self, hunk: Hunk) -> tuple[Span, ...]:
        return hunk.spans or ((0, len(self.broken or ()), 0, len(self.sound or ())),)

    def patch(self, hunks: Sequence[Hunk], name: str, is_fix: bool) -> str:
        """Return these hunks as the change made them, with line numbers that fit the broken side."""
        broken, shift = self.broken or [], 0
        old, new = (self.broken, self.sound) if is_fix else (self.sound, self.broken)
        out = [f"diff --git a/{name} b/{name}\n"]
        if old is None or new is None:
            out.append(f"{'new' if old is None else 'deleted'} file mode 100644\n")
        if not (old or new):  # an empty file came or went
            return "".join(out)
        out.append(f"--- {'/dev/null' if old is None else f'a/{name}'}\n")
        out.append(f"+++ {'/dev/null' if new is None else f'b/{name}'}\n")
        for spans in sorted(map(self.spans, hunks)):
            start, stop = max(spans[0][0] - _CONTEXT, 0), min(spans[-1][1] + _CONTEXT, len(broken))
            growth = sum((span[3] - span[2]) - (span[1] - span[0]) for span in spans)
            own, mended = _range(start, stop - start), _range(start + shift, stop - start + growth)
            out.append(f"@@ -{own} +{mended} @@\n" if is_fix else f"@@ -{mended} +{own} @@\n")
            at = start
            for low, high, their_low, their_high in spans:
                sides = (self.sound or [])[their_low:their_high], broken[low:high]
                removed, added = sides[::-1] if is_fix else sides
                out += [*_marked(" ", broken[at:low]), *_marked("-", removed), *_marked("+", added)]
                at = high
            out += _marked(" ", broken[at:stop])
            shift += growth
        return "".join(out)

    def moved_to(self, hunk: Hunk, later: list[str]) -> list[Span] | None:
        """Return a hunk's spans for a later form of the broken file, if that has its lines in just one place."""
        broken, low, high = self.broken or [], hunk.spans[0][0], hunk.spans[-1][1]
        for context in range(_CONTEXT, 0, -1):
            start = max(low - context, 0)
            wanted = broken[start : high + context]
            places = [at for at in range(len(later)) if later[at : at + len(wanted)] == wanted]
            if len(places) == 1:
                shift = places[0] - start
                return [(a + shift, b + shift, c, d) for a, b, c, d in hunk.spans]
        return None


def _range(start: int, count: int) -> str:
    return f"{start + 1 if count else start},{count}"


def _marked(mark: str, lines: Sequence[str]) -> Iterator[str]:
    for line in lines:
        yield mark + (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
