"""Look for a run's results in the reporter's own words. It finds the values that no rule took from the report."""

import re
from itertools import zip_longest

from wheelhound.workflows.triage.printouts import (
    count,
    is_a_correction,
    is_comparable,
    is_restyled,
    joined,
    long_fractions,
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
_CALLS_IT_OUTPUT = re.compile(r"(?i)\b(output|prints|actual|bad)\b|输出")
_FEWEST_WORDS = 3  # a sentence may have fewer by chance


def _whole_values(lines: list[str]) -> list[str]:
    """Join the lines that a bracket spans. A tensor's first line is the same whatever it holds."""
    whole: list[str] = []
    for line in lines:
        if whole and has_open_bracket(whole[-1]):
            whole[-1] += f"\n{line}"
        else:
            whole.append(line)
    return whole


def is_distinct(value: str) -> bool:
    """Tell whether a value is too long to be met by chance."""
    return len(tokens(value)) >= _FEWEST_WORDS or bool(re.search(r"\d[\d.]{4}", value))


class _Run:
    """What a reading printed."""

    def __init__(self, reading: Reproducer, printed: str, with_types: bool) -> None:
        self._with_types = with_types
        self._code = joined(reading.without_comments, with_types)
        self._lines = list(dict.fromkeys(_whole_values(printed.split("\n")[-_MOST_LINES:])))
        self._words = "\n".join(joined(line, with_types) for line in printed.split("\n")[-_MOST_LINES:])

    @property
    def results(self) -> list[str]:
        return [line for line in self._lines if not self.is_input(line)]

    def is_input(self, value: str) -> bool:
        return not tokens(value, self._with_types) or joined(value, self._with_types) in self._code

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
        return lines if joined(lines[0], self._with_types) in joined(passage.text, self._with_types) else []

    def results_in(self, passage: Passage) -> list[str]:
        """Return what the passage sets apart and the run printed, and the printed lines that it has anywhere."""
        words = joined(passage.text, self._with_types)
        lines = [
            line for line in self._lines if is_distinct(line) and joined(line, self._with_types) in words
        ]
        found = [span for span in passage.spans if self._is_result(span)] + lines
        if not found:  # such as one cell of a table
            numbers = long_fractions(passage.text)
            found = [number for number in numbers if joined(number, self._with_types) in self._words]
        return [value for value in found if not self.is_input(value)]


def recognised(report: Report, reading: Reproducer, printed: str, roles: tuple[Role, ...]) -> Prints | None:
    """Return the symptom, if a passage in one of these roles has a result of the run."""
    if is_about_layout(report):
        return None  # a mended release has the same words
    with_types = is_about_types(report)
    run = _Run(reading, printed, with_types)
    wished = [*report.expected, *(value for wish in report.wishes for value in run.results_in(wish))]
    right = {joined(value, with_types) for value in wished}
    said = [passage for passage in report.passages if passage.role in roles]
    seen = [value for passage in said for value in run.results_in(passage)]
    if "unsaid" in roles:
        seen += [value for passage in said for value in run.whole_in(passage)]
    seen = [value for value in seen if joined(value, with_types) not in right]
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


def _wished_text(report: Report) -> str:
    return "\n".join([*report.expected, *(wish.text for wish in report.wishes)])


def _pasted_text(report: Report, reading: Reproducer) -> str:
    """Return all that is given as output. Comments are, if they say so at length and may not be the docs'."""
    comments = "\n".join(re.findall(r"(?m)^# ?(.*)", reading.code))
    is_output = _CALLS_IT_OUTPUT.search(comments) and len(tokens(comments)) >= _LONG_OUTPUT
    loose = [comments] if is_output and not may_quote_the_docs(report) else []
    return "\n".join([*reading.shown, *report.actual, *loose])


def _is_remarked_on(line: str, pasted: str) -> bool:
    """Tell whether the reporter wrote something other than praise beside a line."""
    remark = re.search(rf"{re.escape(line.strip())} +((?:\(|<-|#).*)", pasted)
    return bool(remark and not APPROVAL.search(remark[1]))


def outgrown(report: Report, reading: Reproducer, printed: str, newest: str) -> Prints | None:
    """Return the symptom, if the report has most of an output, with lines that the newest release has changed.

    It need not match as a whole: people put remarks between its lines, and leave some out.
    """
    with_types, said, wished = is_about_types(report), _pasted_text(report, reading), _wished_text(report)
    then, now = (_Run(reading, each, with_types).results for each in (printed, newest))
    quoted = [line for line in then if count(line, said, with_types)]
    if is_about_layout(report) or len(then) != len(now):
        return None
    if len(quoted) < _MOSTLY * len(then) or not any(map(is_distinct, quoted)):
        return None
    new = [line for line in now if not count(line, printed, with_types)]
    if any(count(line, said, with_types) and not count(line, wished, with_types) for line in new):
        return None  # they saw both, and nothing here says which is the wrong one
    # Of many lines, any may have changed for another reason.
    is_plain = len(then) == 1 or any(count(line, wished, with_types) for line in new)
    wrong = {
        line: times
        for line in quoted
        if (times := count(line, printed, with_types)) > count(line, newest, with_types, digits=5)
        and (is_plain or _is_remarked_on(line, said))
        and not (count(line, wished, with_types) or is_restyled(line, newest, times))
    }
    return _symptom(report, reading, printed, wrong) if wrong else None


def corrected(report: Report, reading: Reproducer, printed: str, newest: str) -> Prints | None:
    """Return the symptom, if the newest release has a word that they ask for in every place of one in the title."""
    asked = {*report.expected, *(span for wish in report.wishes for span in wish.spans)}
    blamed = set(filter(str.isidentifier, tokens(report.title))) - {
        *tokens(_wished_text(report)),
        *tokens(newest),
    }
    then, now = (each.strip().split("\n")[-_MOST_LINES:] for each in (printed, newest))
    wrong, right = dict[str, int](), dict[str, int]()
    for old, new in zip(then, now, strict=True) if len(then) == len(now) else ():
        swaps = {pair for pair in zip_longest(tokens(old), tokens(new), fillvalue="") if pair[0] != pair[1]}
        if len(swaps) == 1 and all(a in blamed and b in asked for a, b in swaps):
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
    spans = (span for passage in report.wishes for span in passage.spans)
    loose = [span for span in spans if LOOKS_LIKE_A_VALUE.match(span) or is_distinct(span)]
    loose = [
        span
        for span in loose
        if not (run.is_input(span) or re.fullmatch(r"[\w.]+\(\)|[A-Za-z_][\w.]*\.\w+", span))
    ]
    return [value for value in [*report.expected, *loose] if tokens(value)]
