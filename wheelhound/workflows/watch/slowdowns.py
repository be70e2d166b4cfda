"""File a suite's metric when it gets worse, and close the issue when it recovers."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

from wheelhound._core import notes
from wheelhound._core.config import SuiteSettings
from wheelhound._core.errors import NoBuild, UsageError
from wheelhound._core.model import Build, Outcome
from wheelhound._core.notes import Note
from wheelhound._core.results import Finding, Result
from wheelhound._core.watching import Filing
from wheelhound.bisect.paired import SLOWDOWN, PairedRunner, Scale, in_pairs, slow_failure
from wheelhound.bisect.question import Question
from wheelhound.bisect.search import ratios
from wheelhound.bisect.search.ratios import Ratio, Verdict
from wheelhound.bisect.suspects import with_suspects
from wheelhound.builds.timeline import CommitTimeline, Point
from wheelhound.reports.issues import blame
from wheelhound.workflows.watch.history import is_muted
from wheelhound.workflows.watch.probe import Probe, grouped
from wheelhound.workflows.watch.suite_filings import SuiteFilings

_RATES = re.compile(
    r"(?i)/ ?s(ec)?\b|per.?sec|throughput|speed|accuracy|score|(?<![a-z])([ifqt]ps|[tg]?flops|acc|auc)(?![a-z])"
)
_SEARCHES = 2  # a rough search takes a wrong turn a few times in 100
_MOST_RATIOS = 10  # in one issue
_MOST_STEPS = 3
_MOST_WEIGHED = 8


@dataclass(frozen=True)
class _Measured:
    verdict: Verdict
    ratio: Ratio


class Slowdowns:
    """A test's metric is held against its `pace` build, which moves only when the metric does. So a creep adds up."""

    def __init__(self, probe: Probe, filed: SuiteFilings, settings: SuiteSettings, head: Build) -> None:
        self._probe, self._filed, self._head, self._tests = probe, filed, head, probe.tests
        is_a_rate = bool(_RATES.search(settings.metric or ""))
        self._scale = Scale.of(probe.runner, settings.better == "higher" if settings.better else is_a_rate)
        self._threshold = math.log1p(settings.threshold)
        if self._scale.higher_is_better and settings.threshold < 1:
            self._threshold = -math.log1p(-settings.threshold)

    def follow(self, outcomes: Mapping[str, Outcome], last_head: str | None, muted: list[str]) -> None:
        """Measure the tests that gave a number on the head, and explain what changed."""
        head, measured = self._head, []
        for test, outcome in outcomes.items():
            known = self._tests[test]
            if outcome.status == "pass" and outcome.metric is None and known.pace:
                known.unfiled = "no_metric"
            elif outcome.status == "pass" and outcome.metric is not None:
                known.pace = known.pace or head.ref
                if not is_muted(test, muted):
                    measured.append(test)
        for ref, tests in grouped(measured, lambda test: self._tests[test].pace).items():
            with self._probe.alone(tests):
                # The store may have expired its wheel.
                for base in (self._probe.build(ref), self._probe.build(last_head), head):
                    if base and tests:
                        tests = self._since(base, tests)

    def _since(self, base: Build, tests: list[str]) -> list[str]:
        """Explain the changes from `base` to the head. Return the tests that gave no number on it."""
        head, filed = self._head, self._filed_steps()
        # A slowdown that was filed must be seen to end, even if it is under the threshold.
        better = {
            test: min([self._threshold, *(0.75 * step for _, step in filed.get(test, ()))]) for test in tests
        }
        same_build = base.ref == head.ref
        found = {} if same_build else self._compare(base, head, dict.fromkeys(tests, self._threshold), better)
        for test in tests if same_build else found:
            self._tests[test].pace = base.ref
        changed = grouped(found, lambda test: found[test].verdict)
        if worse := changed.get("worse"):
            self._explain(base, head, {test: found[test].ratio for test in worse}, 0)
        if faster := changed.get("better"):
            self._recover(base, {test: _reversed(found[test].ratio) for test in faster})
        return [] if same_build else [test for test in tests if test not in found]

    def _compare(
        self,
        first: Build,
        second: Build,
        worse: Mapping[str, float],
        better: Mapping[str, float] | None = None,
    ) -> dict[str, _Measured]:
        """Measure anew whether the second build is worse, or better, by so much for each test."""

        def decide(test: str, samples: Sequence[float]) -> Verdict | None:
            return ratios.verdict(samples, worse[test], better[test] if better else math.inf)

        try:
            points = Point.of(first), Point.of(second)
            taken = in_pairs(
                lambda at, some: self._probe.run(at, some, "pairs"), points, list(worse), self._scale, decide
            )
        except NoBuild:
            return {}
        verdicts = {test: decide(test, samples) for test, samples in taken.items()}
        return {test: _Measured(v, ratios.estimate(taken[test])) for test, v in verdicts.items() if v}

    def _steps(
        self, fast: Build, slow: Build, steps: Mapping[str, Ratio]
    ) -> list[tuple[Finding, Result, dict[str, Ratio]]]:
        """Find where each test's metric takes its step. The search only proposes: a new measurement decides."""
        found, left = [], dict(steps)
        for attempt in range(_SEARCHES):
            if not left:
                break
            runner = PairedRunner.over(self._probe.runner, Point.of(fast), left, self._scale)
            question = Question(
                list(left), verdicts_only=True, rough=True, sought=dict.fromkeys(left, SLOWDOWN)
            )
            try:
                result = self._probe.bisect(runner, (fast.ref, slow.ref), question, attempt)
            except UsageError:
                break
            for finding in result.findings:
                sides = (
                    (finding.after, finding.before)
                    if finding.kind == "fix"
                    else (finding.before, finding.after)
                )
                least = {
                    test: min(0.75 * self._threshold, steps[test].mean / 2)
                    for test in finding.tests
                    if test in left
                }
                shown = {t: m.ratio for t, m in self._compare(*sides, least).items() if m.verdict == "worse"}
                if shown:
                    found.append((finding.only([c for c in finding.cases if c.test in shown]), result, shown))
                left = {test: step for test, step in left.items() if test not in shown}
        return found

    def _explain(self, fast: Build, slow: Build, steps: Mapping[str, Ratio], depth: int) -> None:
        left = dict(steps)
        for finding, result, shown in self._steps(fast, slow, steps):
            if finding.kind != "regression":  # a force-push dropped what made it faster
                continue
            self._file(finding, result, shown)
            rest = [test for test in shown if left.pop(test).mean - shown[test].mean > self._threshold / 2]
            for first, second in ((fast, finding.before), (finding.after, slow)):
                if rest and first.ref != second.ref and depth < _MOST_STEPS:
                    more = self._compare(first, second, dict.fromkeys(rest, self._threshold))
                    self._explain(
                        first,
                        second,
                        {t: m.ratio for t, m in more.items() if m.verdict == "worse"},
                        depth + 1,
                    )
        again = self._compare(fast, slow, dict.fromkeys(left, self._threshold / 2)) if left else {}
        if still := {test: each.ratio for test, each in again.items() if each.verdict == "worse"}:
            self._file(*self._whole_range(fast, slow, list(still)), still)

    def _whole_range(self, fast: Build, slow: Build, tests: list[str]) -> tuple[Finding, Result]:
        probe = self._probe
        before, after = probe.today(fast, tests), probe.today(slow, tests)
        cases = [
            probe.case(
                test, before[test].brief, after[test].but(status="fail", failure=slow_failure(after[test]))
            )
            for test in tests
        ]
        finding = Finding(
            kind="regression",
            tests=tests,
            before=fast,
            after=slow,
            confidence=0,
            cases=cases,
            doubts=[notes.NO_STEP],
        )
        with suppress(UsageError):
            timeline = probe.catalogue.timeline(fast.ref, slow.ref)
            if isinstance(timeline, CommitTimeline) and not timeline.fix:
                finding = with_suspects(
                    finding, timeline.repository, timeline.entries[0].sha, timeline.entries[1:], []
                )
        return finding, Result(branch=probe.runner.environment.branch, settings=[probe.runner.setting(slow)])

    def _file(self, finding: Finding, result: Result, steps: Mapping[str, Ratio]) -> None:
        figures = [self._note(test, finding, steps[test]) for test in list(steps)[:_MOST_RATIOS]]
        finding = finding.but(confidence=ratios.CONFIDENCE).noting(*figures)
        sought = {test: SLOWDOWN.but(above={"step": step.mean}) for test, step in steps.items()}
        self._filed.add(finding, result, self._head.ref, sought)
        for test in steps:
            known = self._tests[test]
            if not self._probe.leads_to(finding.after.ref, self._probe.build(known.pace) or finding.before):
                known.pace = finding.after.ref

    def _note(self, test: str, finding: Finding, step: Ratio) -> Note:
        ratio = _reversed(step) if self._scale.higher_is_better else step
        times, low, high = (f"{math.exp(figure):.3f}" for figure in (ratio.mean, ratio.low, ratio.high))
        place = f"{test} ({self._probe.runner.name})"
        return notes.ratio(place, finding.before.name, finding.after.name, times, low, high, ratio.pairs)

    def _filed_steps(self) -> dict[str, list[tuple[Filing, float]]]:
        steps: dict[str, list[tuple[Filing, float]]] = {}
        for filing, tests in self._filed.tracked():
            for test in tests:
                for symptom in filing.symptoms.get(self._probe.key_of(test), ()):
                    if "step" in symptom.above:
                        steps.setdefault(test, []).append((filing, symptom.above["step"]))
        return steps

    def _recover(self, slow: Build, gains: Mapping[str, Ratio]) -> None:
        head, filed, over = self._head, self._filed_steps(), []
        for test, gain in gains.items():
            over += [(filing, test) for filing in _won_back(filed.get(test, []), gain.mean)]
        fixes = self._steps(head, slow, {test: gains[test] for _, test in over})
        by = {
            test: blame(finding) for finding, _, _ in fixes if finding.kind == "fix" for test in finding.tests
        }
        for filing, test in over:
            self._filed.mend(filing, [test], by.get(test) or notes.recovered(head.name))
        # A gain that mends nothing yet stays on the books, so that small ones add up.
        for test in {test for _, test in over} | (gains.keys() - filed.keys()):
            self._tests[test].pace = head.ref


def _won_back(filed: list[tuple[Filing, float]], gain: float) -> list[Filing]:
    """Return the slowdowns whose steps add up best to a gain. Speed alone cannot tell more exactly which are mended."""
    newest = filed[-_MOST_WEIGHED:]
    choices = (some for count in range(len(newest) + 1) for some in combinations(newest, count))
    best = min(choices, key=lambda some: abs(sum(step for _, step in some) - gain))
    return [filing for filing, _ in best]


def _reversed(ratio: Ratio) -> Ratio:
    return Ratio(-ratio.mean, -ratio.high, -ratio.low, ratio.spread, ratio.pairs)
