"""Mend what release 0.1.0 stored: it masked a test's name that held a password, and kept no failure of a test."""

from collections.abc import Callable

from wheelhound._core.healing import true_name
from wheelhound._core.results import Case
from wheelhound._core.symptoms import sizes
from wheelhound._core.watching import Filing, Known, SuiteState, TickLog, case_key
from wheelhound.workflows.watch.filings import Filings
from wheelhound.workflows.watch.probe import Probe
from wheelhound.workflows.watch.suite_filings import SuiteFilings


def heal_filings(filings: Filings, cases: dict[str, tuple[str, str, str]]) -> None:
    """Give the filings their true names. `cases` has each key of one suite, with its environment, suite and test."""

    def healed(case: Case) -> Case:
        names = cases.get(true_name(case_key(case), cases))
        return case.but(environment=names[0], suite=names[1], test=names[2]) if names else case

    def mended(filing: Filing) -> Filing:
        findings = [f.only(list(map(healed, f.cases))) for f in filing.result.findings]
        return filing.but(
            failing={true_name(key, cases): ref for key, ref in filing.failing.items()},
            drifted=list(map(healed, filing.drifted)),
            result=filing.result.but(findings=findings),
        )

    for filing in list(filings.all.values()):
        keys = [*filing.failing, *map(case_key, filing.cases)]
        if any(true_name(key, cases) != key for key in keys):
            filings.keep(mended(filing))


def healed_state(
    state: SuiteState, suite: str, tests: list[str], filings: Filings, ticks: Callable[[], list[TickLog]]
) -> SuiteState:
    """Return the state under the tests' true names. `suite` is its key.

    Such a test was new to every tick, so its failure was never explained. The ticks tell where it last passed.
    """
    names = {stored: true_name(stored, tests) for stored in state.tests}
    known = {names[stored]: each for stored, each in state.tests.items()}
    filed = {key for filing in filings.all.values() if filing.is_open for key in filing.failing}
    for stored, test in names.items():
        if stored != test and known[test].good is None and f"{suite} / {test}" not in filed:
            shots = [
                shot
                for tick in ticks()
                for key, shot in tick.suites.items()
                if true_name(key, [suite]) == suite
            ]
            passed = [shot.build.ref for shot in shots if shot.others.keys().isdisjoint((stored, test))]
            known[test] = known[test].but(good=passed[-1] if passed else None)
    return state.but(tests=known)


def recall_failures(state: SuiteState, probe: Probe, filed: SuiteFilings) -> None:
    """Give a red test without a history the one that its issue tells, so that a break behind that is still found."""
    for filing, tests in filed.tracked() if state.head is None else ():
        cases = {case_key(case): case for case in filing.cases}
        for test in tests:
            known, case = state.tests.get(test), cases.get(probe.key_of(test))
            if known and not known.good and filing.finding and case and case.after.failure:
                known.good, known.at = filing.finding.before.ref, filing.finding.after.ref
                known.failures = [Known(failure=case.after.failure, sizes=sizes(case.after))]
