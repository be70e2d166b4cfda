"""Find out where a new failure comes from: a commit, the environment, or chance."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from wheelhound._core import notes
from wheelhound._core.errors import UsageError
from wheelhound._core.model import Build, Outcome
from wheelhound._core.notes import Note
from wheelhound._core.results import Finding, Result
from wheelhound._core.symptoms import Symptom
from wheelhound._core.watching import Unfiled
from wheelhound.bisect.dependencies.held import remarks
from wheelhound.workflows.watch.probe import Probe, Symptoms, grouped
from wheelhound.workflows.watch.suite_filings import SuiteFilings

# A known flake that is not steady is searched for again only after this many failing ticks in a row.
_FLAKY_STREAK = 3
# A flake that is as common on both builds fails so often on one before it does on the other once in 1,000 times.
_FLAKY_FAILURES, _MOST_FLAKY_PAIRS = 10, 80


@dataclass(frozen=True)
class Earlier:
    """What is known of the suite's last tick."""

    head: str | None
    differences: list[Note]  # between then and now, apart from the build
    pins: list[str]


class Beginnings:
    """For the symptoms that tests have newly shown on one build. `settle` is told of each that gets no finding."""

    def __init__(
        self,
        probe: Probe,
        filed: SuiteFilings,
        earlier: Earlier,
        build: Build,
        outcomes: Mapping[str, Outcome],
        settle: Callable[[str, Unfiled | None], None],
    ) -> None:
        self._probe, self._filed, self._earlier, self._build = probe, filed, earlier, build
        self._outcomes, self._settle = outcomes, settle
        self._sought: Mapping[str, Symptom] = {}

    def findings(self, sought: Mapping[str, Symptom]) -> Iterator[tuple[Finding, Result]]:
        """Yield the changes that brought these symptoms, for the caller to file. Drifts are filed here."""
        self._sought, starts = sought, dict[str, str | None]()
        with self._probe.alone(sought):
            starts = self._starts(self._without_known_flakes(list(sought)))
        for start, tests in grouped(starts, starts.__getitem__).items():
            with self._probe.alone(tests):
                yield from self._search(start, tests)

    def _shows(self, test: str, outcome: Outcome) -> bool:
        return self._sought[test].shows_in(outcome)

    def _symptoms(self, tests: list[str]) -> Symptoms:
        return {test: [self._sought[test]] for test in tests}

    def _without_known_flakes(self, tests: list[str]) -> list[str]:
        probe, suspected = self._probe, []
        if not all(map(probe.runner.suite.is_command, tests)):
            probe.today(self._build, tests)  # shows whether these tests can run without the rest
        for test in tests:
            if (
                probe.may_be_flake(test, self._sought[test].failure)
                and probe.tests[test].streak % _FLAKY_STREAK
            ):
                suspected.append(test)
        flakes = set(suspected) - set(self._steady_here(suspected))
        return [test for test in tests if test not in flakes]

    def _steady_here(self, tests: list[str]) -> list[str]:
        """Return the tests that keep failing so on this build, and settle the others."""
        steady = self._probe.steady(self._build, self._symptoms(tests), present=True)
        for test in set(tests) - set(steady):
            self._settle(test, "flaky")
        return steady

    def _starts(self, tests: list[str]) -> dict[str, str | None]:
        """Return a build that is free of each test's symptom today, or None to step back. Settle those without one."""
        probe, known, starts = self._probe, self._probe.tests, dict[str, str | None]()
        drifted, faults, older = [], set(), []
        latest = {test: known[test].at or known[test].good or self._earlier.head for test in tests}
        passed = {test: known[test].good for test in tests if known[test].good not in (None, latest[test])}
        for refs in (
            latest,
            passed,
            self._before_their_like([test for test in tests if not known[test].good]),
        ):
            for ref, group in grouped(refs.keys() - starts.keys(), refs.__getitem__).items():
                build, group = probe.build(ref), sorted(group)
                today = probe.seen_today(build, self._symptoms(group))
                faults |= {test for test, outcome in today.items() if outcome.status == "fault"}
                clear = [
                    test for test, outcome in today.items() if self._sought[test].is_absent_from(outcome)
                ]
                failing = [
                    test for test, o in today.items() if self._shows(test, o) and known[test].good == ref
                ]
                steady = probe.steady(build, self._symptoms(failing), present=True)
                drifted += steady
                for test in {*clear, *failing} - set(steady):
                    starts[test] = ref if ref and probe.leads_to(ref, self._build) else None
        for test in [test for test, ref in starts.items() if ref == self._build.ref]:
            del starts[test]
            self._settle(test, "flaky")
            tests = [each for each in tests if each != test]
        for ref, group in grouped(drifted, lambda test: known[test].good).items():
            self._file_drift(probe.build(ref), group)
        for test in tests:
            if test in starts or test in drifted:
                continue
            if test in faults:
                self._settle(test, "fault")
            elif not known[test].good:
                older.append(test)
            elif not self._was_only_moved(test):
                starts[test] = None
        for test in self._steady_here(older):
            self._settle(test, "older")
        return {test: starts[test] for test in tests if test in starts}

    def _before_their_like(self, tests: list[str]) -> dict[str, str | None]:
        """Return the build before a filed failure that reads the same, for a test that was renamed while it failed."""
        befores = {
            case.after.failure.message: filing.finding.before.ref
            for filing in self._filed.all()
            if filing.finding and not filing.is_done
            for case in filing.cases
            if case.after.failure
        }
        return {test: ref for test in tests if (ref := befores.get(self._sought[test].failure.message))}

    def _was_only_moved(self, test: str) -> bool:
        """An edit of the test may move a filed failure to another line. Take it for that one if all else agrees."""
        key, sought = self._probe.key_of(test), self._sought[test]
        for filing, tests in self._filed.tracked():
            said = [each.failure.message for each in filing.symptoms_of(key)] if test in tests else []
            if not sought.above and sought.failure.message in said:
                self._filed.filings.recognise(filing, key, sought)
                self._settle(test, None)
                return True
        return False

    def _file_drift(self, build: Build | None, tests: list[str]) -> None:
        """File tests that fail on a build on which they passed, under the release that did it where there is one."""
        earlier, left = self._earlier, list(tests)
        if build and any(note.code == "changed_dependency" for note in earlier.differences):
            for finding in self._probe.releases(
                build, earlier.pins, {test: self._sought[test] for test in tests}
            ):
                self._file("drift", finding.tests, [*remarks(finding), *earlier.differences])
                left = [test for test in left if test not in finding.tests]
        self._file("drift", left, earlier.differences)

    def _file(self, kind: str, tests: list[str], facts: list[Note]) -> None:
        """File steady failures that have no finding. A test that was merely skipped is only shown."""
        steady = self._steady_here(tests)
        failing = {test: self._outcomes[test] for test in steady if self._outcomes[test].status == "fail"}
        if failing:
            self._filed.add_without_cause(kind, failing, facts, self._build)
        for test in steady:
            self._settle(test, None if test in failing else "not_run")

    def _lucky(self, finding: Finding, tests: list[str]) -> set[str]:
        """Return the tests whose finding new runs do not bear out, and settle them.

        A watch meets so many flakes that now and then one passes even the search's test of a flaky regression.
        """
        probe, trials = self._probe, finding.trials
        wavers = len({(each.build, each.failed) for each in trials}) > len({each.build for each in trials})
        doubted = [test for test in tests if wavers or probe.may_be_flake(test, self._sought[test].failure)]
        steady = probe.steady(self._build, self._symptoms(doubted), present=True)
        left, lucky = {test: _FLAKY_FAILURES for test in doubted if test not in steady}, set[str]()
        for _ in range(_MOST_FLAKY_PAIRS if left else 0):
            lucky |= {t for t, o in probe.today(finding.before, list(left)).items() if self._shows(t, o)}
            for test, outcome in probe.today(finding.after, list(left)).items():
                left[test] -= self._shows(test, outcome)
            left = {test: count for test, count in left.items() if count and test not in lucky}
        for test in lucky | left.keys():
            self._settle(test, "flaky")
        return lucky | left.keys()

    def _search(self, start: str | None, tests: list[str]) -> Iterator[tuple[Finding, Result]]:
        probe = self._probe
        try:
            result, why = (
                probe.search(start, self._build.ref, {t: self._sought[t] for t in tests}, to_file=True),
                notes.NO_START,
            )
        except UsageError as error:
            result, why = Result(), notes.not_searched(str(error))
        found = set[str]()
        for finding in (finding for finding in result.findings if finding.kind == "regression"):
            found |= set(finding.tests)
            # A flake seems to begin wherever the failure that hid it ends.
            unmasked = [case.test for case in finding.cases if case.before.failure]
            flakes = set(unmasked) - set(self._steady_here(unmasked))
            flakes |= self._lucky(finding, [test for test in finding.tests if test not in unmasked])
            if cases := [case for case in finding.cases if case.test not in flakes]:
                yield finding.only(cases), result
        asides = {aside.test: aside for aside in result.set_aside}
        ruled = {a.test: a.ruling.verdict for a in result.set_aside if a.ruling}
        mended = {case.test for finding in result.findings for case in finding.cases if case.ruling}
        unexplained = []
        for test in (test for test in tests if test not in found):
            aside = asides.get(test)
            if (
                aside
                and aside.reason == "untestable"
                and "fault" in {o and o.status for o in (aside.good, aside.bad)}
            ):
                self._settle(test, "fault")
            elif test in ruled or test in mended:
                verdict = ruled.get(test)
                self._settle(
                    test, verdict if verdict == "both_wrong" or verdict == "rejected" else "harmless"
                )
            elif aside and aside.reason in ("flaky", "passes", "reversed"):
                self._settle(test, "flaky")
            else:
                unexplained.append(test)
                why = notes.UNDECIDED if aside and aside.reason == "budget" else why
        for good, group in grouped(unexplained, lambda test: probe.tests[test].good).items():
            passed = [notes.last_passed(Build(ref=good).name, self._build.name)] if good else []
            self._file("unexplained", group, [*passed, why])
