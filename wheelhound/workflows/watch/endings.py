"""Find out what became of the filed failures that a build no longer shows."""

from collections.abc import Iterator, Mapping

from wheelhound._core import notes
from wheelhound._core.errors import UsageError
from wheelhound._core.model import Build, Outcome
from wheelhound._core.results import Case, Finding
from wheelhound._core.symptoms import Symptom, hides, is_one, presence
from wheelhound._core.watching import Filing, case_key
from wheelhound.reports.issues import blame
from wheelhound.workflows.watch.probe import Probe, Symptoms, grouped
from wheelhound.workflows.watch.suite_filings import SuiteFilings

Passes = dict[str, dict[str, Outcome]]  # by build and test


class Endings:
    """For what the tests did on one build. One that `is_on_the_way` to the head may be older than a failure."""

    def __init__(
        self,
        probe: Probe,
        filed: SuiteFilings,
        build: Build,
        outcomes: Mapping[str, Outcome],
        is_on_the_way: bool,
    ) -> None:
        self._is_on_the_way = is_on_the_way
        self._probe, self._filed, self._build, self._outcomes = probe, filed, build, outcomes
        self._examined: set[tuple[str, str]] = set()  # filings and tests
        self._fixless: list[tuple[Filing, list[str]]] = []

    def _is_over(self, filing: Filing, test: str, outcome: Outcome) -> bool:
        return presence(filing.symptoms_of(self._probe.key_of(test)), outcome) is False

    def _is_later(self, filing: Filing, test: str) -> bool:
        last_seen = filing.failing[self._probe.key_of(test)]
        return not self._is_on_the_way or self._probe.leads_to(last_seen, self._build)

    def _symptoms(self, filing: Filing, tests: list[str]) -> Symptoms:
        return {test: filing.symptoms_of(self._probe.key_of(test)) for test in tests}

    def _ended(self) -> Iterator[tuple[Filing, list[str]]]:
        for filing, tests in self._filed.tracked():
            ended = [
                test
                for test in tests
                if test in self._outcomes
                and (filing.id, test) not in self._examined
                and not filing.is_slowdown(self._probe.key_of(test))
                and self._is_over(filing, test, self._outcomes[test])
                and self._is_later(filing, test)
            ]
            if ended:
                yield filing, ended

    def credit_fixes(self) -> Passes:
        """End the failures that a commit ended. Return where that showed a test to pass which now fails."""
        passes: Passes = {}
        for filing, tests in self._ended():
            self._examined |= {(filing.id, test) for test in tests}
            with self._probe.alone(tests):
                for finding in self._fixes(filing, tests):
                    self._credit(filing, finding)
                    for case in finding.cases:
                        if case.after.status == "pass" and self._outcomes[case.test].failure:
                            passes.setdefault(finding.after.ref, {})[case.test] = case.after
        return passes

    def _fixes(self, filing: Filing, tests: list[str]) -> Iterator[Finding]:
        probe, build = self._probe, self._build
        # A flaky failure may pass by luck.
        tests = probe.steady(build, self._symptoms(filing, tests), present=False)
        first = {case_key(c): filing.finding.sides(c)[1].ref for c in filing.cases} if filing.finding else {}
        for refs in (dict(filing.failing), first) if filing.is_open else ():
            by_test = {test: refs.get(probe.key_of(test)) for test in tests}
            for ref, group in grouped(tests, by_test.__getitem__).items():
                if not ref or ref == build.ref or not probe.leads_to(ref, build):
                    continue
                sought = self._still_shown(filing, probe.build(ref), group)
                try:
                    result = probe.search(build.ref, ref, sought) if sought else None
                except UsageError:
                    continue
                flaky = (
                    {aside.test for aside in result.set_aside if aside.reason == "flaky"} if result else set()
                )
                found = [finding for finding in result.findings if finding.kind == "fix"] if result else []
                settled = flaky.union(*(finding.tests for finding in found))
                tests = [test for test in tests if test not in settled]
                yield from found
        self._fixless.append((filing, tests))

    def _still_shown(self, filing: Filing, build: Build | None, tests: list[str]) -> dict[str, Symptom]:
        """Return the symptoms that a build which had them has today too."""
        shown = {}
        for test, outcome in self._probe.seen_today(build, self._symptoms(filing, tests)).items():
            key = self._probe.key_of(test)
            symptoms = filing.symptoms_of(key)
            if outcome.failure and filing.explains(key, outcome):
                shown[test] = next(
                    (s for s in symptoms if s.shows_in(outcome)), Symptom(failure=outcome.failure)
                )
            elif symptoms and self._probe.may_be_flake(test, symptoms[-1].failure):  # one run says little
                shown[test] = symptoms[-1]
        return shown

    def _credit(self, filing: Filing, finding: Finding) -> None:
        self._filed.mend(filing, [case.test for case in finding.cases if _is_mended(case)], blame(finding))
        self._end(filing, [case.test for case in finding.cases if not _is_mended(case)], finding.after)

    def _end(self, filing: Filing, tests: list[str], since: Build) -> None:
        """End failures without crediting anyone."""
        for fails, group in grouped(tests, lambda test: bool(self._outcomes[test].failure)).items():
            why = notes.gave_way(since.name) if fails else notes.passes_again(self._build.name)
            self._filed.mend(filing, group, why)

    def close_the_rest(self) -> None:
        """End those that no commit ended, unless they have since been known for what the test does now."""
        for filing, tests in self._fixless:
            over = [
                test
                for test in tests
                if self._probe.key_of(test) in filing.failing
                and self._probe.tests[test].unfiled != "error"
                and self._is_over(filing, test, self._outcomes[test])
            ]
            self._end(filing, over, self._build)


def _is_mended(case: Case) -> bool:
    """Tell whether the test passes after the change, gets further, or is back to the error that it had."""
    old, new = case.before.failure, case.after.failure
    return not (old and new) or hides(old, new) or is_one(old, new)
