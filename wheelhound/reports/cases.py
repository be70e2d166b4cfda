"""A finding's cases as a colleague would list them: a failing line, a normal one, and equal results once."""

import re
from collections import defaultdict
from dataclasses import dataclass

from wheelhound._core.model import SETUP, Outcome
from wheelhound._core.results import Case, Finding
from wheelhound._core.signatures import accuracy

# NumPy and torch.testing give their figures below the headline.
_FIGURES = re.compile(r"(?m)^(?:E +)?((?:Mismatched elements|(?:Max|Greatest) absolute difference)\b.*)")


@dataclass(frozen=True)
class Group:
    """Tests that do the same in the same environments. `case` stands for them all."""

    tests: list[str]
    environments: list[str]
    case: Case


def line_of(outcome: Outcome) -> str:
    """Return the one line that says what a test did. It is empty for a pass that printed nothing."""
    figures, failure = accuracy(outcome.text), outcome.failure
    if not failure:
        return str(figures or outcome.text.strip().rpartition("\n")[2])
    if failure.kind != "tolerance" or accuracy(failure.message):
        return failure.message
    return "; ".join([failure.message, *([str(figures)] if figures else _FIGURES.findall(outcome.text)[-2:])])


def groups(finding: Finding) -> list[Group]:
    """Return the finding's cases in order. A failed set-up stands for the tests that it kept from starting."""
    without_setup = {(case.environment, case.suite) for case in finding.cases if case.test == SETUP}
    by_test: dict[tuple[str, str, str], list[Case]] = defaultdict(list)
    for case in finding.cases:
        if case.test == SETUP or (case.environment, case.suite) not in without_setup:
            by_test[case.test, line_of(case.before), line_of(case.after)].append(case)
    found: dict[object, Group] = {}
    for (test, *lines), cases in by_test.items():
        environments = list(dict.fromkeys(case.environment for case in cases))
        own = [str(value) for key, value in cases[0].after.details.items() if key != "rerun"]
        own += [cases[0].ruling.model_dump_json()] if cases[0].ruling else []
        found.setdefault((*lines, *own, *environments), Group([], environments, cases[0])).tests.append(test)
    # What is shown to be wrong comes before what only changed.
    return sorted(found.values(), key=lambda group: bool(group.case.ruling and group.case.ruling.is_unproven))
