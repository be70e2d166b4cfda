"""Search a filed range again when more of its commits have wheels."""

from contextlib import suppress
from functools import partial

from wheelhound._core.errors import UsageError
from wheelhound._core.watching import Filing, case_key
from wheelhound.workflows.watch.probe import Probe, past_corrupt_wheels
from wheelhound.workflows.watch.suite_filings import SuiteFilings

_MOST_LOOKUPS = 100


def narrow(probe: Probe, filed: SuiteFilings) -> None:
    """A range that this tick filed is only taken stock of, unless the machine kept it from being narrower."""
    fresh = {finding.after.ref: not result.incomplete for finding, result in filed.news}
    for filing, tests in filed.tracked():
        finding = filing.finding
        if not (
            finding and filing.is_open and len(finding.suspects) > 1 and probe.runner.environment.wheel_url
        ):
            continue
        own = set(probe.tests_of(case_key(case) for case in finding.cases if not case.builds))
        sought = {
            test: symptoms[-1]
            for test in tests
            if test in own
            and (symptoms := filing.symptoms_of(probe.key_of(test)))
            and not filing.is_slowdown(probe.key_of(test))
        }
        if not sought or fresh.get(finding.after.ref) is False:
            continue
        with probe.alone([]), suppress(UsageError):
            served, known = _served(probe, filing), filing.wheels.get(probe.key)
            if finding.after.ref not in fresh and not set(served) <= set(known or ()):
                result = probe.search(finding.before.ref, finding.after.ref, sought, to_file=True)
                for each in result.findings:
                    if each.kind == "regression" and 0 < len(each.suspects) < len(finding.suspects):
                        filed.add(each, result, filing.failing[probe.key_of(each.tests[0])], sought)
            if served != known:
                filing.wheels[probe.key] = served
                filed.filings.keep(filing)


def _served(probe: Probe, filing: Filing) -> list[str]:
    served = []
    for suspect in filing.result.findings[0].suspects[:-1][:_MOST_LOOKUPS]:
        with suppress(UsageError):
            build = probe.catalogue.build(suspect.commit).but(checkout=None)
            past_corrupt_wheels(partial(probe.runner.outline, build))
            served.append(suspect.commit)
    return served
