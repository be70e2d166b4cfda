"""Keep right the values that a built-in suite's tests are held to: a build that differs may be the better one."""

from wheelhound._core import notes
from wheelhound._core.errors import NoBuild
from wheelhound._core.model import Outcome
from wheelhound._core.notes import Note
from wheelhound._core.run_results import RunResults
from wheelhound._core.watching import case_key
from wheelhound.bisect.referee import rulings
from wheelhound.builds.timeline import Point
from wheelhound.kernels.samples import RECIPE
from wheelhound.workflows.watch.probe import Probe, grouped
from wheelhound.workflows.watch.suite_filings import SuiteFilings


def _passes(probe: Probe, refs: dict[str, str | None]) -> dict[str, Outcome]:
    """Run each test on its build, and return the outcomes that have values."""
    found: dict[str, Outcome] = {}
    for ref, tests in grouped(refs, refs.__getitem__).items():
        if build := probe.build(ref):
            try:
                results = probe.run(Point.of(build), tests, "values")
            except NoBuild:
                continue
            found |= {test: o.but(text="") for test in tests if (o := results.outcome(test)).values}
    return found


def renew(probe: Probe) -> None:
    """Compute anew the values that an earlier release stored for other inputs."""
    stale = {
        test: known.good
        for test, known in probe.tests.items()
        if known.reference and any(values.recipe != RECIPE for values in known.reference.values)
    }
    renewed = _passes(probe, stale)
    for test in stale:
        probe.tests[test].reference = renewed.get(test)


def adopt_intended(probe: Probe, filed: SuiteFilings) -> None:
    """Hold tests to the values of a change that was marked as intended."""
    for filing, tests in filed.tracked():
        if not filing.intended:
            continue
        first = {case_key(c): filing.finding.sides(c)[1].ref for c in filing.cases} if filing.finding else {}
        for refs in (first, dict(filing.failing)):  # the change itself, unless its wheel has expired
            asked = {
                t: refs.get(probe.key_of(t)) for t in tests if t in probe.tests and probe.tests[t].reference
            }
            adopted = _passes(probe, asked)
            for test, outcome in adopted.items():
                known = probe.tests[test]
                known.reference, known.good, known.failures, known.at = outcome, asked[test], [], None
            filed.mend(filing, list(adopted), notes.INTENDED)
            tests = [test for test in tests if test not in adopted]


def adopt_better(probe: Probe, head: Point, results: RunResults) -> list[Note]:
    """Adopt the head's values where they differ and are right, and return what to report of that."""
    sides = {
        test: (known.reference, outcome)
        for test, known in probe.tests.items()
        if known.reference and (outcome := results.outcome(test)).status == "pass"
    }
    adopted = dict[str, list[str]]()
    for test, ruling in rulings(probe.runner, sides, head).items():
        if ruling.verdict in ("base_wrong", "dtype", "rounding"):
            probe.tests[test].reference = sides[test][1].but(text="")
            adopted.setdefault(ruling.verdict, []).append(test)
    return [notes.adopted(verdict, head.build.name, tests) for verdict, tests in adopted.items()]
