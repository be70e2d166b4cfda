"""An explanation in words: a line for each part, and its code folded."""

from collections.abc import Iterator
from dataclasses import dataclass

from wheelhound._core.explanations import Explanation, GuiltyCall, Lines, Newest
from wheelhound._core.model import Commit
from wheelhound._core.results import Finding
from wheelhound._core.text import shortened
from wheelhound.reports.rulings import sentence
from wheelhound.reports.words import Words

_SHORT_PATCH = 30  # lines; it is shown unfolded
_MOST_NAMES = 3


@dataclass(frozen=True)
class Fold:
    title: str
    text: str
    language: str
    file: str | None = None  # under --out
    is_open: bool = False

    def shown(self, width: int) -> str:
        return shortened(self.text.removesuffix("\n"), width)

    def style(self, line: str) -> str:
        """Return the page's class for a line."""
        is_change = self.language == "diff" and not line.startswith(("--- a/", "+++ b/"))
        return {"+": "added", "-": "removed"}.get(line[:1], "") if is_change else ""


def call_sentence(call: GuiltyCall, t: Words) -> str:
    return t(f"explain.{call.how}", api=call.api, place=call.place, detail=shortened(call.detail, 160))


def _commit(commit: Commit) -> str:
    number = commit.leading_pr
    name = f"#{number}" if number else commit.commit[:10]
    return commit.subject if name in commit.subject else f"{name} {commit.subject}"


class Why:
    """For one finding. Without an explanation, it has nothing to say."""

    def __init__(self, finding: Finding, t: Words) -> None:
        self._finding, self._parts, self._t = finding, finding.explanation or Explanation(), t

    @property
    def sentences(self) -> list[tuple[str, str]]:
        parts, t = self._parts, self._t
        said = {
            "lines": parts.lines and self._lines(parts.lines),
            "op": parts.op and self._op(parts.op),
            "reproducer": parts.reproducer and [t("explain.shrunk", **parts.reproducer.model_dump())],
            "newest": parts.newest and self._newest(parts.newest),
        }
        return [(t(f"explain.{part}"), " ".join(words)) for part, words in said.items() if words]

    @property
    def left_out(self) -> list[tuple[str, str]]:
        t = self._t
        return [
            (t(f"explain.{part}"), t(f"left_out.{n.code}", **n.values))
            for part, n in self._parts.left_out.items()
        ]

    @property
    def short_patch(self) -> str:
        patch = self._finding.patch or ""
        return patch if patch.count("\n") <= _SHORT_PATCH else ""

    @property
    def folds(self) -> list[Fold]:
        parts, t, found = self._parts, self._t, []
        if patch := self._finding.patch:
            found.append(Fold(t("explain.lines"), patch, "diff", "lines.patch", bool(self.short_patch)))
        if parts.op:
            found.append(Fold(t("explain.script"), parts.op.script, "python", "call.py"))
        if parts.op and parts.op.line:
            found.append(Fold(t("explain.op_line"), parts.op.line, "text"))
        if parts.reproducer:
            found.append(Fold(t("explain.reproducer"), parts.reproducer.script, "python", "reproducer.py"))
        return found

    def _some(self, names: list[str]) -> str:
        rest = [self._t("more", count=len(names) - _MOST_NAMES)] if names[_MOST_NAMES:] else []
        return self._t("separator").join([*names[:_MOST_NAMES], *rest])

    def _lines(self, lines: Lines) -> Iterator[str]:
        t = self._t
        hunks = t("explain.hunk" if lines.hunks == 1 else "explain.hunks", count=lines.hunks)
        textual = t("explain.in_files", hunks=hunks, files=self._some(lines.files), lines=lines.changed_lines)
        what = t("explain.and").join(
            filter(None, [textual if lines.hunks else "", self._some(lines.binaries)])
        )
        key = "applied" if self._finding.kind == "fix" else "reverted"
        if any(case.before.failure and case.after.failure for case in self._finding.cases):
            key = "taken_back"
        yield t(f"explain.{key}", what=what, count=lines.of_files)
        if lines.generated:
            yield t("explain.generated", files=self._some(lines.generated))
        if not lines.is_fewest:
            yield t("explain.not_fewest")
        if lines.leads:
            yield t("explain.lead", commits="; ".join(map(_commit, lines.leads)))

    def _op(self, call: GuiltyCall) -> Iterator[str]:
        t = self._t
        yield call_sentence(call, t)
        if call.is_cause is None:
            yield t("explain.not_proven")
        if call.ruling:
            yield f"{t('referee.title')}{t('colon')}{sentence(call.ruling, t)}"

    def _newest(self, newest: Newest) -> Iterator[str]:
        t = self._t
        yield t(f"explain.newest_{newest.shows}", build=newest.build)
        if newest.fixed_by:
            yield t("explain.fixed_by", build=newest.fixed_in, commit=_commit(newest.fixed_by))
        elif newest.fixed_in:
            yield t("explain.fixed_in", build=newest.fixed_in)
        if newest.is_mended_by_patch is not None:
            yield t("explain.patch_mends" if newest.is_mended_by_patch else "explain.patch_fails")
        if newest.pin:
            yield t("explain.pin", requirement=f"{self._finding.package}=={newest.pin}")
