"""Look for a run's results in the reporter's own words. It finds the values that no rule took from the report."""

import re
from itertools import zip_longest

from wheelhound.workflows.triage.printouts import (
    count,
    is_a_correction,
    is_comparable,
    is_restyled,
    long_fractions,
    shortened_to,
    tokens,
)
from wheelhound.workflows.triage.reading import Report
from wheelhound.workflows.triage.reading.kinds import has_open_bracket
from wheelhound.workflows.triage.reading.passages import Passage
from wheelhound.workflows.triage.reading.quotes import APPROVAL, LOOKS_LIKE_A_VALUE
from wheelhound.workflows.triage.reading.roles import Role
from wheelhound.workflows.triage.reading.scripts import Reproducer
from wheelhound.workflows.triage.symptoms import Prints
from wheelhound.workflows.triage.values import is_about_layout, is_about_types, may_quote_the_docs

_MOST_LINES, _MOSTLY, _LONG_OUTPUT = 200, 0.6, 20
_FEWEST_WORDS = 3  # a sentence may have fewer by chance


def _joined(text: str, with_types: bool) -> str:
    return f" {' '.join(tokens(text, with_types))} "


def _whole_values(lines: list[str]) -> list[str]:
    """Join the lines that a bracket spans. A tensor's first line is the same whatever it holds."""
    joined: list[str] = []
    for line in lines:
        if joined and has_open_bracket(joined[-1]):
            joined[-1] += f"\n{line}"
        else:
            joined.append(line)
    return joined


def is_distinct(value: str) -> bool:
    """Tell whether a value is too long to be met by chance."""
    return len(tokens(value)) >= _FEWEST_WORDS or bool(re.search(r"\d[\d.]{4}", value))


class _Run:
    """What a reading printed."""

    def __init__(self, reading: Reproducer, printed: str, with_types: bool) -> None:
        self._with_types = with_types
        self._code = _joined(reading.without_comments, with_types)
        self._lines = list(dict.fromkeys(_whole_values(printed.split("\n")[-_MOST_LINES:])))
        self._words = "\n".join(_joined(line, with_types) for line in printed.split("\n")[-_MOST_LINES:])

    @property
    def results(self) -> list[str]:
        return [line for line in self._lines if not self.is_input(line)]

    def is_input(self, value: str) -> bool:
        return not tokens(value, self._with_types) or _joined(value, self._with_types) in self._code

    def _is_result(self, value: str) -> bool:
        """Tell whether a value is all that was printed at some point, but for a label or a type around it."""
        own = r"\s+".join(map(re.escape, tokens(value, self._with_types)))
        before = r"(?:^|[:=(\]])" if not is_distinct(value) else ""
        return bool(re.search(rf"(?m){before} +{own} (?:[)>.] )*$", self._words))

    def whole_in(self, passage: Passage) -> list[str]:
        """Return the output, if it is one line and a passage has it. One word counts only in a complaint."""
        lines = [line for line in self._lines if line.strip()]
        if len(lines) != 1 or self.is_input(lines[0]):
            return []
        if passage.role != "actual" and len(re.findall(r"[^\W\d]{2,}", lines[0])) < 2:
            return []
        return lines if _joined(lines[0], self._with_types) in _joined(passage.text, self._with_types) else []

    def results_in(self, passage: Passage) -> list[str]:
        """Return what the passage sets apart and the run printed, and the printed lines that it has anywhere."""
        words = _joined(passage.text, self._with_types)
        lines = [
            line for line in self._lines if is_distinct(line) and _joined(line, self._with_types) in words
        ]
        found = [span for span in passage.spans if self._is_result(span)] + lines
        if not found:  # such as one cell of a table
            own = long_fractions(self._words)
            found = [each for number in long_fractions(passage.text) for each in shortened_to(number, own)]
        return [value for value in found if not self.is_input(value)]


def recognised(report: Report, reading: Reproducer, printed: str, roles: tuple[Role, ...]) -> Prints | None:
    """Return the symptom, if a passage in one of these roles has a result of the run."""
    with_types = is_about_types(report)
    run = _Run(reading, printed, with_types)
    wishes = [passage for passage in report.passages if passage.role == "expected"]
    wished = [*report.expected, *(value for passage in wishes for value in run.results_in(passage))]
    right = {_joined(value, with_types) for value in wished}
    said = [passage for passage in report.passages if passage.role in roles]
    seen = [value for passage in said for value in run.results_in(passage)]
    if "unsaid" in roles:
        seen += [value for passage in said for value in run.whole_in(passage)]
    seen = [value for value in seen if _joined(value, with_types) not in right]
    wrong = {value: n for value in seen if (n := count(value, printed, with_types))}
    # Of "it gives A, but for floats B", a release that is free of the bug prints A.
    complaints = (span for passage in said if passage.role == "actual" for span in passage.spans)
    unseen = [span for span in complaints if not (run.is_input(span) or count(span, printed, with_types))]
    if not wrong or any(
        LOOKS_LIKE_A_VALUE.match(span) or any(is_comparable(span, value) for value in wrong)
        for span in unseen
        if not re.fullmatch(r"[\w.]+\(\)|\d+\.\d+\.\w+", span)
    ):
        return None
    return _symptom(report, reading, printed, wrong)


def outgrown(report: Report, reading: Reproducer, printed: str, newest: str) -> Prints | None:
    """Return the symptom, if the report has most of an output, with lines that the newest release no longer prints.

    It need not match as a whole: people put remarks between its lines, and leave some out.
    """
    with_types = is_about_types(report)
    # A short output in a sentence or a comment may be the right one.
    is_loose_enough = len(tokens(printed)) >= _LONG_OUTPUT and not may_quote_the_docs(report)
    loose = [p.text for p in report.passages if p.role != "expected" and is_loose_enough]
    said = "\n".join([*reading.shown, *report.actual, *loose])
    wished = "\n".join([*report.expected, *(p.text for p in report.passages if p.role == "expected")])
    then, now = (_Run(reading, each, with_types).results for each in (printed, newest))
    quoted = [line for line in then if count(line, said, with_types)]
    if is_about_layout(report) or len(quoted) < _MOSTLY * len(then) or not any(map(is_distinct, quoted)):
        return None
    new = (line for line in now if not count(line, printed, with_types))
    if any(count(line, said, with_types) and not count(line, wished, with_types) for line in new):
        return None  # they saw both, and nothing here says which is the wrong one
    wrong = {
        line: times
        for line in quoted
        if (times := count(line, printed, with_types)) > count(line, newest, with_types, digits=5)
        and not (APPROVAL.search(line) or count(line, wished, with_types) or is_restyled(line, newest, times))
    }
    return _symptom(report, reading, printed, wrong) if wrong else None


def corrected(report: Report, reading: Reproducer, printed: str, newest: str) -> Prints | None:
    """Return the symptom, if the newest release has a word that they ask for in place of one that they speak of."""
    wishes = [passage for passage in report.passages if passage.role == "expected"]
    asked = {*report.expected, *(span for passage in wishes for span in passage.spans)}
    refused = {
        word for passage in report.passages if passage.role != "expected" for word in tokens(passage.text)
    }
    refused |= set(tokens(report.title))
    refused -= {word for text in [*report.expected, *(p.text for p in wishes)] for word in tokens(text)}
    then, now = (each.strip().split("\n")[-_MOST_LINES:] for each in (printed, newest))
    wrong, right = dict[str, int](), dict[str, int]()
    for old, new in zip(then, now, strict=True) if len(then) == len(now) else ():
        swaps = {pair for pair in zip_longest(tokens(old), tokens(new), fillvalue="") if pair[0] != pair[1]}
        if len(swaps) == 1 and all(a in refused and b in asked and a.isidentifier() for a, b in swaps):
            wrong[old], right[new] = count(old, printed), count(new, printed)
    return (
        Prints(wrong=wrong, right=right, right_errors=[], with_types=True, is_strict=True) if wrong else None
    )


def _symptom(report: Report, reading: Reproducer, printed: str, wrong: dict[str, int]) -> Prints:
    with_types = is_about_types(report)
    expected = {value: count(value, printed, with_types) for value in wished_values(report, reading)}
    return Prints(
        wrong=wrong,
        right=expected,
        right_errors=report.wished_errors,
        with_types=with_types,
        is_strict=any(is_a_correction(b, a) for a in wrong for b in expected if len(tokens(a)) > 1),
    )


def wished_values(report: Report, reading: Reproducer) -> list[str]:
    """Return the expected values, with all else that a wish sets apart and that the code does not have."""
    run = _Run(reading, "", is_about_types(report))
    spans = (span for passage in report.passages if passage.role == "expected" for span in passage.spans)
    loose = [span for span in spans if LOOKS_LIKE_A_VALUE.match(span) or is_distinct(span)]
    loose = [
        span
        for span in loose
        if not (run.is_input(span) or re.fullmatch(r"[\w.]+\(\)|[A-Za-z_][\w.]*\.\w+", span))
    ]
    return [value for value in [*report.expected, *loose] if tokens(value)]
