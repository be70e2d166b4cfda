"""Bring each test's history up to a build: explain whatever differs from what it last did."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from wheelhound._core import notes
from wheelhound._core.model import Build, Outcome
from wheelhound._core.results import Case, Finding, Result
from wheelhound._core.symptoms import Symptom, far_above, hides, is_one, sizes
from wheelhound._core.watching import Known, TestState, Unfiled, case_key
from wheelhound.bisect.search.values import is_moved
from wheelhound.workflows.watch.beginnings import Beginnings, Earlier
from wheelhound.workflows.watch.causes import is_alike
from wheelhound.workflows.watch.endings import Endings
from wheelhound.workflows.watch.probe import Probe, grouped
from wheelhound.workflows.watch.suite_filings import SuiteFilings

_TRIES_PAST_A_FLAKE = 8
_MOST_STEPS = 4  # of one test between two builds, in depth and in a row


def is_muted(test: str, patterns: list[str]) -> bool:
    return any(test == pattern or fnmatchcase(test, pattern) for pattern in patterns)


def _news(known: TestState, outcome: Outcome) -> Symptom | None:
    """Return what is new in an outcome: the failure, or its size."""
    if not outcome.failure:
        return None
    for each in known.failures:
        if is_one(each.failure, outcome.failure):
            above = far_above(sizes(outcome), each.sizes)
            return Symptom(failure=outcome.failure, above=above) if above else None
    return Symptom(failure=outcome.failure)


def _accept(known: TestState, ref: str, outcome: Outcome) -> None:
    """Move a test's history on to an outcome that needs no more explaining."""
    if not outcome.failure:
        known.good, known.failures, known.at = ref, [], None
        return
    now = Known(failure=outcome.failure, sizes=sizes(outcome))
    for each in known.failures:
        # Sizes stay while they are about the same, so that one that creeps is noticed in the end.
        if is_one(each.failure, now.failure) and each.sizes.keys() == now.sizes.keys():
            is_about_the_same = not (far_above(now.sizes, each.sizes) or far_above(each.sizes, now.sizes))
            now = each if is_about_the_same else now
    # One that would have struck first is gone for certain. The others may only be hidden.
    hidden = [
        k for k in known.failures if not (is_one(k.failure, now.failure) or hides(k.failure, now.failure))
    ]
    known.failures = [*hidden, now]
    known.at = ref


class Historian:
    """For one suite in one tick, whose number is `tick`."""

    def __init__(
        self,
        probe: Probe,
        filed: SuiteFilings,
        earlier: Earlier,
        muted: list[str],
        tick: int,
    ) -> None:
        self._probe, self._filed, self._earlier, self._muted, self._tick = probe, filed, earlier, muted, tick
        self._tests = probe.tests

    def catch_up(self, head: Build, outcomes: Mapping[str, Outcome]) -> None:
        for filing, tests in self._filed.tracked():
            self._filed.mend(filing, [test for test in tests if test not in outcomes], notes.TEST_REMOVED)
        failing = {test: outcome for test, outcome in outcomes.items() if outcome.failure}
        self._reopen_questions(head, failing)
        self._follow(head, {test: o for test, o in outcomes.items() if o.status != "fault"}, 0)
        self._look_past_flakes(head, failing)

    def _look_past_flakes(self, head: Build, failing: Mapping[str, Outcome]) -> None:
        """A flake may have struck before a steady failure, or hidden that one is mended."""
        flakes = {
            t: Symptom(failure=o.failure)
            for t, o in failing.items()
            if o.failure and self._tests[t].unfiled == "flaky"
        }
        behind: dict[str, Outcome] = {}
        with self._probe.alone(flakes):
            for _ in range(_TRIES_PAST_A_FLAKE):
                today = self._probe.today(head, [test for test in flakes if test not in behind])
                behind |= {
                    t: o for t, o in today.items() if o.status != "fault" and not flakes[t].shows_in(o)
                }
        if behind:
            self._follow(head, behind, 0)

    def _reopen_questions(self, head: Build, failing: Mapping[str, Outcome]) -> None:
        """A failure that looks as it did has a new cause if its commit has left the branch, or its drift is over."""
        probe, explaining = self._probe, self._filed.explaining(failing)
        for tests in grouped(explaining, lambda test: explaining[test].id).values():
            filing, over, why = explaining[tests[0]], [], notes.COMMIT_GONE
            if filing.kind == "drift":
                why = notes.DRIFT_OVER
                for good, group in grouped(tests, lambda test: self._tests[test].good).items():
                    with probe.alone(group):
                        today = probe.today(probe.build(good) if good != head.ref else None, group)
                        over += [test for test, outcome in today.items() if outcome.status == "pass"]
            elif filing.finding and self._earlier.head and not probe.leads_to(self._earlier.head, head):
                blamed = {case_key(case): filing.finding.sides(case)[1].ref for case in filing.cases}
                over = [t for t in tests if not probe.leads_to(blamed.get(probe.key_of(t), head.ref), head)]
            self._filed.mend(filing, over, why)
            for test in over:
                self._tests[test].failures, self._tests[test].at = [], None

    def _follow(self, build: Build, outcomes: Mapping[str, Outcome], depth: int) -> None:
        """Explain these outcomes, and first whatever turns out to lie on the way to them."""
        endings, settled = Endings(self._probe, self._filed, build, outcomes, depth > 0), set[str]()

        def settle(test: str, unfiled: Unfiled | None) -> None:
            settled.add(test)
            self._settle(test, unfiled, build, outcomes[test])

        beginnings = Beginnings(self._probe, self._filed, self._earlier, build, outcomes, settle)
        for step in range(_MOST_STEPS + 1):
            for ref, passed in endings.credit_fixes().items():
                self._by_way_of(ref, passed, depth)
            sought = self._unexplained({t: o for t, o in outcomes.items() if t not in settled}, build)
            if not sought or step == _MOST_STEPS:
                break
            for finding, result in beginnings.findings(sought):
                self._file(finding, result, sought, depth)
        endings.close_the_rest()
        accepted = {t: o for t, o in outcomes.items() if not _news(self._tests[t], o)}
        for test, outcome in accepted.items():
            _accept(self._tests[test], build.ref, outcome)
        self._update_filings(build, accepted)

    def _by_way_of(self, ref: str, outcomes: Mapping[str, Outcome], depth: int) -> None:
        if outcomes and depth < _MOST_STEPS and (build := self._probe.build(ref)):
            self._follow(build, outcomes, depth + 1)

    def _unexplained(self, outcomes: Mapping[str, Outcome], build: Build) -> dict[str, Symptom]:
        sought, explaining = {}, self._filed.explaining(outcomes)
        for test, outcome in outcomes.items():
            known = self._tests[test]
            if known.unfiled == "error" or not (symptom := _news(known, outcome)):
                continue
            if test in explaining and not symptom.above:
                _accept(known, build.ref, outcome)
            elif is_muted(test, self._muted):
                known.unfiled = "muted"
            elif outcome.matched is False:
                known.unfiled = "unmatched"
            else:
                sought[test] = symptom
        return sought

    def _settle(self, test: str, unfiled: Unfiled | None, build: Build, outcome: Outcome) -> None:
        known = self._tests[test]
        known.unfiled = unfiled
        if unfiled == "flaky":
            self._note_flake(known, outcome)
        elif unfiled in ("both_wrong", "harmless") and is_moved(
            outcome
        ):  # the next change is measured from here
            known.reference = outcome.but(status="pass", failure=None, text="")
            _accept(known, build.ref, known.reference)
        elif unfiled != "fault":
            _accept(known, build.ref, outcome)

    def _note_flake(self, known: TestState, outcome: Outcome) -> None:
        known.flaky, known.flake, known.flaked = True, outcome.failure, self._tick

    def _file(self, finding: Finding, result: Result, sought: Mapping[str, Symptom], depth: int) -> None:
        before = {case.test: case.before for case in finding.cases}
        on_the_way = {
            test: outcome
            for test, outcome in before.items()
            if _news(self._tests[test], outcome) or (self._tests[test].failures and not outcome.failure)
        }
        self._by_way_of(finding.before.ref, on_the_way, depth)
        # On the way it may have turned out to be older, and only hidden for a while.
        cases = [
            case
            for case in finding.cases
            if sought[case.test].above or _news(self._tests[case.test], case.after)
        ]
        own = cases
        if notes.FAILURE_CHANGED in finding.doubts:
            own = [case for case in cases if not self._joins_its_like(case, finding, result, sought)]
        if own:
            self._filed.add(finding.only(own), result, finding.after.ref, sought)
        for case in cases:
            known = self._tests[case.test]
            _accept(known, finding.after.ref, case.after)
            if notes.FLAKY in finding.notes:
                self._note_flake(known, case.after)

    def _joins_its_like(
        self, case: Case, finding: Finding, result: Result, sought: Mapping[str, Symptom]
    ) -> bool:
        """File a failure that may have lain hidden with the same one, if that began while this test was red."""
        good = self._probe.build(self._tests[case.test].good)
        for filing in self._filed.all() if good else ():
            theirs = filing.finding
            if good and theirs and (filing.is_open or filing.eclipsed) and is_alike(case, theirs.cases):
                began = theirs.after.ref
                if self._probe.leads_to(began, finding.before) and not self._probe.leads_to(began, good):
                    joined = theirs.only([case.but(builds=(finding.before, finding.after))])
                    self._filed.add(
                        joined.noting(notes.was_hidden(case.test)), result, finding.after.ref, sought
                    )
                    return True
        return False

    def _update_filings(self, build: Build, outcomes: Mapping[str, Outcome]) -> None:
        probe, filings = self._probe, self._filed.filings
        for filing in self._filed.all():
            for test in probe.tests_of(filing.eclipsed):
                key, outcome = probe.key_of(test), outcomes.get(test)
                if outcome and filing.explains(key, outcome):
                    filings.revive(filing, key, build.ref)
                elif outcome and outcome.status == "pass":
                    filing.eclipsed.remove(key)
                    filings.keep(filing)
            for test in probe.tests_of(filing.failing):
                key, outcome = probe.key_of(test), outcomes.get(test)
                if outcome and filing.failing[key] != build.ref and filing.explains(key, outcome):
                    filing.failing[key] = build.ref
                    filings.keep(filing)
