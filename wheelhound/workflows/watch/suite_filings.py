"""One suite's side of the filings."""

from collections.abc import Iterator, Mapping

from wheelhound._core.model import Build, Outcome
from wheelhound._core.notes import Note
from wheelhound._core.results import Finding, Result
from wheelhound._core.symptoms import Symptom
from wheelhound._core.watching import Filing
from wheelhound.workflows.watch.filings import Filings
from wheelhound.workflows.watch.probe import Probe


class SuiteFilings:
    """`news` gathers the findings that were new."""

    def __init__(self, filings: Filings, probe: Probe, package: str) -> None:
        self.filings, self._probe, self._package = filings, probe, package
        self.news: list[tuple[Finding, Result]] = []

    def all(self) -> Iterator[Filing]:
        """Yield the filings of this package and branch. Other watches may share the tracker, and a suite's name."""
        branch = self._probe.runner.environment.branch
        for filing in list(self.filings.all.values()):
            result = filing.result
            packages = {setting.package for setting in result.settings}
            if (not packages or self._package in packages) and (
                not branch or result.branch in (None, branch)
            ):
                yield filing

    def tracked(self) -> Iterator[tuple[Filing, list[str]]]:
        """Yield each filing in which tests of this suite still fail, with those tests."""
        for filing in self.all():
            if tests := self._probe.tests_of(filing.failing):
                yield filing, tests

    def explaining(self, outcomes: Mapping[str, Outcome]) -> dict[str, Filing]:
        """Return the filing that each of these failures belongs to, where there is one. An open one comes first."""
        found = {}
        for filing, tests in sorted(self.tracked(), key=lambda pair: (pair[0].is_open, pair[0].since or "")):
            for test in tests:
                key, outcome = self._probe.key_of(test), outcomes.get(test)
                if outcome and filing.explains(key, outcome):
                    found[test] = filing
        return found

    def add(self, finding: Finding, result: Result, seen_on: str, sought: Mapping[str, Symptom]) -> None:
        if self.filings.add(finding, result, seen_on, sought):
            self.news.append((finding, result))

    def add_without_cause(
        self, kind: str, outcomes: Mapping[str, Outcome], facts: list[Note], build: Build
    ) -> None:
        """File the failures of tests that passed before."""
        probe, runner = self._probe, self._probe.runner
        cases = [
            probe.case(test, Outcome(test=test, status="pass"), outcome).but(
                after_wheel=runner.outline(build).url
            )
            for test, outcome in outcomes.items()
        ]
        about = Result(branch=runner.environment.branch, settings=[runner.setting(build)])
        self.filings.add_without_cause(kind, cases, facts, build.ref, about)

    def mend(self, filing: Filing, tests: list[str], why: Note) -> None:
        if tests:
            self.filings.mend(filing, {self._probe.key_of(test): test for test in tests}, why)
