"""Whether a run shows something that the reporter gave. Nothing else counts as reproducing a report."""

import ast
import difflib
import re
from typing import Literal

from wheelhound._core.model import Failure, Outcome
from wheelhound._core.signatures import reads_alike
from wheelhound.workflows.triage.printouts import (
    count,
    is_a_correction,
    is_comparable,
    layout,
    mentions,
    parts,
    prints_in_order,
    tokens,
)
from wheelhound.workflows.triage.reading import Report, quotes
from wheelhound.workflows.triage.reading.scripts import Reproducer
from wheelhound.workflows.triage.symptoms import LACKS, TELLING_WORDS, Prints

SCRIPT = "repro.py"
_NAMES_ITS_SUBJECT = (*LACKS, "AttributeError", "KeyError")
_FRAME = re.compile(r'File "[^"\n]*[/\\](\w+\.py)", line (\d+), in (\w+)')
_DIES = re.compile(r"(?i)crash|abort")
_LAYOUT = re.compile(  # in the title
    r"(?i)white ?space|new ?lines?|line ?breaks?|(blank|empty) lines?|\bindent|\bspacing"
    r"|\b(extra|missing|leading|double|adds?|removes?|inserts?) (a )?spaces?\b|换行|空格|缩进"
)
_ONLY_FAILS = re.compile(r"(?i)\W*(this (one |line )?)?(fails|crashes|breaks|boom|报错)\W*")
_ASSERTED = re.compile(r"(?m)^assert (.*?) == +([^#\n]*)")
_TELLING_STEPS = 3
_SETS_UP = ast.Import | ast.ImportFrom | ast.Assign | ast.FunctionDef | ast.ClassDef
_MISSES_AN_ERROR = re.compile(r"(?i)should|n[o']t |fails to|应")
# The code may then be the case that is right.
_ELSEWHERE = re.compile(
    r"(?i)\b(works|fine|(?<!in)valid|replac\w+|chang\w+|swap\w*|instead|if you)\b|正常|换成|改[成为]"
)
_PASSES_WRONGLY = re.compile(
    r"(?i)(test|check|assert\w*)[^.\n]{0,30} pass(es|ed)\b(?! (on|in|with|locally)\b)"
    r"[^.\n]{0,40}(bug|should(n't| not| fail)|wrong)"
    r"|pass(es|ing) (test|check)[^.\n]{0,30}(show|demonstrat|confirm)|断言[^。\n]{0,10}通过[^。\n]{0,10}(说明|证明)"
)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]{2,}", text.lower())


def failing_line(outcome: Outcome) -> int | None:
    """Return the script's line at the top of a traceback; or, of one that was too long to keep, its last there."""
    found = re.search(rf'File "[^"]*{SCRIPT}", line (\d+),? in <module>', outcome.text)
    if not found and outcome.failure:
        found = re.search(rf"{SCRIPT}:(\d+)", outcome.failure.site)
    return int(found[1]) if found else None


def _statement(failure: Failure, reading: Reproducer) -> str:
    """Return the script's own line that failed."""
    found = re.findall(rf"{SCRIPT}:(\d+)", failure.site)
    return "".join(reading.code.split("\n")[int(found[-1]) - 1 :][:1]).strip() if found else ""


def _is_named(failure: Failure, report: Report) -> bool:
    """Tell whether the report names this exception, and gives no other message for it."""
    text, detail = report.complaint, failure.message.partition(": ")[2]
    places = re.finditer(rf"(?<![A-Za-z0-9_]){re.escape(failure.name)}(?![A-Za-z0-9_])(?:: +(.+))?", text)
    named = [found for found in places if not quotes.is_denied(text, found.start())]
    messages = [found[1] for found in named if found[1]]
    if not messages:
        is_the_scripts = not failure.frames or failure.on_import
        return bool(named) and not (failure.name in LACKS and is_the_scripts)
    if failure.name in _NAMES_ITS_SUBJECT:
        subjects = re.findall(r"'([\w.]+)'", detail)
        messages = [message for message in messages if all(subject in message for subject in subjects)]
    return any(reads_alike(failure.message, f"{failure.name}: {message}") for message in messages)


def _is_quoted(failure: Failure, report: Report) -> bool:
    """Tell whether the report has this exception's words, with its type or without."""
    detail = failure.message.partition(": ")[2].partition("\n")[0]
    is_pasted = any(line.strip(" `>") == detail for line in report.complaint.split("\n"))
    if is_pasted and len(detail.split()) >= TELLING_WORDS and failure.name not in (*LACKS, "KeyError"):
        return True
    own, said = _words(failure.message.partition(": ")[2])[:40], _words(report.complaint)[:20_000]
    theirs = _words(report.error[1]) if report.error else []
    if len(theirs) >= TELLING_WORDS and own[: len(theirs)] == theirs:
        said = own  # they cut it short
    shared = difflib.SequenceMatcher(None, own, said, autojunk=False).find_longest_match().size
    return failure.name not in _NAMES_ITS_SUBJECT and shared >= max(TELLING_WORDS, 0.7 * len(own))


def follows_their_traceback(outcome: Outcome, report: Report) -> bool:
    """Tell whether a run failed through the line, or the calls, at which their traceback ends without a message.

    They may have cut it short, or pasted only the first of a chain of exceptions.
    """
    failure = outcome.failure
    if not (failure and failure.frames) or failure.name in (*LACKS, *report.wished_errors):
        return False
    if re.search(r"(?m)^[\w.]*[A-Z]\w+: +\S", _FRAME.split(report.complaint)[-1].partition("\n# ")[0]):
        return False
    theirs, ours = _FRAME.findall(report.complaint)[-_TELLING_STEPS:], _FRAME.findall(outcome.text)
    if not theirs or (report.error and report.error[0] not in outcome.text):
        return False
    # Another release than theirs has the same calls on other lines.
    path, whole = ("".join(f" {file}:{name} " for file, _, name in frames) for frames in (theirs, ours))
    return theirs[-1] in ours or (len(theirs) == _TELLING_STEPS and path in whole)


def has_its_words(failure: Failure, report: Report) -> bool:
    """Tell whether the report gives a message for this exception, and does not only name it."""
    return bool(re.search(rf"{re.escape(failure.name)}: +\S", report.complaint)) or _is_quoted(
        failure, report
    )


def is_expected_or_missed(failure: Failure, report: Report) -> bool:
    """Tell whether the report expects or misses this exception, and has no traceback."""
    is_missed = re.search(rf"\b[Nn]o `?{re.escape(failure.name)}\b", report.complaint)
    is_expected = any(failure.name in value for value in report.expected)
    return "Traceback" not in report.log and bool(is_missed or is_expected)


def has_values(report: Report) -> bool:
    """Tell whether the reporter speaks of a value that they saw or expected, in any words."""
    said = (passage for passage in report.passages if passage.role == "expected")
    return bool(report.actual or report.expected or any(re.match(r"(?i)expected \w", p.text) for p in said))


def is_reported(failure: Failure, report: Report, reading: Reproducer) -> bool:
    """Tell whether a failure is one that the reporter gave."""
    if failure.kind in ("signal", "hang"):
        cue = quotes.CRASH if failure.kind == "signal" else quotes.HANG
        is_called_a_crash = failure.kind == "signal" and quotes.says(_DIES, report.complaint)
        return bool(quotes.says(cue, report.complaint) or (is_called_a_crash and not report.error))
    if failure.kind == "exit":  # as a command-line program ends
        return not reading.is_supplied and _is_quoted(failure, report)
    if _statement(failure, reading).startswith("raise ") and reading.is_supplied:
        return False
    if failure.name == "AssertionError" and reading.is_supplied and not failure.frames:
        return False
    # Once a crash is mended, its last words may be the message of a clean error.
    is_crash = report.error and report.error[0] == "crash"
    return _is_named(failure, report) or (_is_quoted(failure, report) and not is_crash)


def announced(
    failure: Failure, line: int | None, report: Report, reading: Reproducer
) -> Literal["on its line", "in the text"] | None:
    """Return where a reporter who quotes no error says that the package raises on this line.

    If only the text says so, it is about the last line.
    """
    if report.error or not line or not failure.frames or failure.on_import or failure.name in LACKS:
        return None
    if failure.name in report.wished_errors or reading.is_supplied:
        return None
    body, lines = ast.parse(reading.code).body, reading.code.split("\n")
    failing = next((node for node in body if node.lineno <= line <= (node.end_lineno or 0)), None)
    marked = {}
    for node in body:
        above = lines[node.lineno - 2 : node.lineno - 1]
        near = [*(each for each in above if each.startswith("#")), *lines[node.lineno - 1 : node.end_lineno]]
        comments = "\n".join(each.partition("#")[2] for each in near)
        if node is failing and quotes.APPROVAL.search(comments):
            return None
        if quotes.says(quotes.FAILS, comments):
            marked[node] = comments
    if failing in marked:
        # With more words, it may be about the line above, or other input.
        return "on its line" if _ONLY_FAILS.fullmatch(marked[failing]) else "in the text"
    is_said = quotes.says(quotes.FAILS, report.complaint) and not quoted_values(report, reading, False)
    return "in the text" if is_said and not marked and failing is body[-1] else None


def is_own_check(failure: Failure, report: Report, reading: Reproducer) -> bool:
    """Tell whether a failure is that of a check which says what the reporter expects."""
    statement = _statement(failure, reading)
    if failure.name not in ("AssertionError", "Failed") or not re.search(r"assert|raises", statement):
        return False
    if reading.is_supplied:
        quoted = (" ".join(tokens(value)) for value in [*report.expected, *report.actual, *report.commented])
        return any(value and f" {value} " in f" {' '.join(tokens(statement))} " for value in quoted)
    return not (report.error and report.error[0] != failure.name) and not passes_wrongly(report, reading)


def _is_contradicted(report: Report, reading: Reproducer) -> bool:
    """Tell whether the report expects another value of an expression than the script asserts."""
    ours, wished = _ASSERTED.findall(reading.code), dict(_ASSERTED.findall(report.wished_code))
    return any(tokens(wished[left]) != tokens(right) for left, right in ours if left in wished)


def passes_wrongly(report: Report, reading: Reproducer) -> bool:
    """Tell whether the reporter says that their check passes because of the bug."""
    if reading.is_supplied or "assert" not in reading.code:
        return False
    checks = re.findall(r"""(?m)^\s*assert .*== *(['"\d].*?) +#(.*)""", reading.code)
    # assert size == "1000 kB"  # should be 1 MB
    wishes_otherwise = any(
        tokens(value)[: len(tokens(asserted))] != tokens(asserted)
        for asserted, comment in checks
        for value in quotes.in_comment(comment)[2]
    )
    return (
        wishes_otherwise
        or _is_contradicted(report, reading)
        or bool(_PASSES_WRONGLY.search(report.complaint))
    )


def _literals(reading: Reproducer) -> list[list[str]]:
    """Return what a script prints whatever the package does."""
    calls = (node for node in ast.walk(ast.parse(reading.code)) if isinstance(node, ast.Call))
    given = (arg for call in calls if ast.unparse(call.func) == "print" for arg in call.args)
    return [tokens(str(arg.value)) for arg in given if isinstance(arg, ast.Constant)]


def quoted_values(report: Report, reading: Reproducer, with_comments: bool) -> list[list[str]]:
    """Return the groups of values that the reporter saw. A run must print all of one group."""
    # A comment that repeats a part of the pasted output may be the part that is right.
    commented = [v for v in report.commented if with_comments and not count(v, "\n".join(reading.shown))]
    loose = [[value] for value in report.actual + commented]
    fixed = _literals(reading)
    pieces = ([part for value in group for part in parts(value)] for group in [reading.shown, *loose])
    groups = ([v for v in group if tokens(v) and tokens(v) not in fixed] for group in pieces)
    return list(filter(None, groups))


def is_told_by_comments(report: Report, printed: str) -> bool:
    """Tell whether a run prints all the bare values in comments, and those are all that the report has to show.

    An example from the docs has the right values there.
    """
    has_more = report.actual or any(reading.shown for reading in report.readings)
    is_example = re.search(
        r"(?i)\bdoc(s|ument\w*|string|test)\b|readme|tutorial|comment|文档|注释", report.log
    )
    return not (has_more or is_example) and all(count(value, printed) for value in report.commented)


def has_pasted_output(report: Report, reading: Reproducer, outcome: Outcome) -> bool:
    """Tell whether the reporter gave what this run would print, and did not only put a value in their own words."""
    values = [value for group in quoted_values(report, reading, True) for value in group]
    in_own_words = (re.fullmatch(r"\w+ ?= ?\S+", value) for value in values)
    return bool(values) and (outcome.status != "pass" or not all(in_own_words))


def prints_expected(expected: list[str], reading: Reproducer, printed: str) -> bool:
    """Tell whether an expected value was printed, and more often than the script itself spells it."""
    spelt = tokens(ast.unparse(ast.parse(reading.code)))  # without its comments
    return any(
        count(value, printed) > (spelt.count(tokens(value)[0]) if len(tokens(value)) == 1 else 0)
        for value in expected
    )


def puts_in(word: str, reading: Reproducer) -> bool:
    """Tell whether a script spells `nan` or `inf` itself, or leaves a gap that prints as that."""
    code = ast.unparse(ast.parse(reading.code))  # without its comments
    return bool(mentions(word, code) or (word == "nan" and re.search(r"[\[,] ?None[,\]]|\bNA\b", code)))


def is_telling(prints: Prints, report: Report, reading: Reproducer) -> bool:
    """Tell whether one run shows the symptom. Beside the expected value, a short one may be chance."""
    unseen = [value for value in report.actual + report.commented if value not in prints.wrong]
    if any(is_comparable(value, other) for value in unseen for other in prints.wrong):
        return False  # of two values that the reporter saw, this may be the right one
    if not any(prints.right.values()):
        return bool(prints.wrong)
    if len(reading.shown) >= _TELLING_STEPS and prints.wrong.keys() & reading.shown:
        return True
    return any(
        len(tokens(value)) > TELLING_WORDS and not count(value, reading.code) for value in prints.wrong
    )


def is_about_types(report: Report) -> bool:
    return bool(re.search(r"(?i)\bd?types?\b(?![=:])|类型", report.log))


def _all_pasted(reading: Reproducer, printed: str, with_types: bool) -> list[str]:
    """Return the lines that a run printed, if the reporter pasted every one. Its labels do not count."""
    pasted, fixed = "\n".join(reading.shown), _literals(reading)
    lines = [line for line in printed.split("\n") if tokens(line, with_types) and tokens(line) not in fixed]
    return lines if all(count(line, pasted, with_types) for line in lines) else []


def wrong_values(
    report: Report, reading: Reproducer, printed: str, with_comments: bool, is_theirs: bool
) -> Prints | None:
    """Return the symptom, if the output has values that the reporter saw and did not wish for."""
    with_types = is_about_types(report)
    groups = quoted_values(report, reading, with_comments)
    # A mended release prints what the library that was taken out did, and that is pasted too.
    if reading.is_cut and is_theirs:
        groups.append(_all_pasted(reading, printed, with_types))
    seen = [value for group in groups if prints_in_order(group, printed, with_types) for value in group]
    with_layout = bool(_LAYOUT.search(report.title))

    def form(value: str) -> str | list[str]:
        return layout(value) if with_layout else tokens(value, with_types)

    wrong = [value for value in seen if form(value) not in map(form, report.expected)]
    right = [value for value in report.expected if tokens(value)]
    prints = Prints(
        wrong={},
        right={},
        right_errors=report.wished_errors,
        with_types=with_types,
        with_layout=with_layout,
        is_strict=any(
            is_comparable(b, a) if b in report.analogous else is_a_correction(b, a)
            for a in wrong
            for b in right
        ),
    )
    times = {value: prints.times(value, printed) for value in wrong + right}
    if not (wrong and all(map(times.get, wrong))):
        return None
    return prints.but(wrong={v: times[v] for v in wrong}, right={v: times[v] for v in right})


def lets_it_through(report: Report, reading: Reproducer) -> bool:
    """Tell whether the whole complaint is that a call raises no error, so that a run to the end shows it.

    A comment must say so, on a call that is not indented, since such a one may never be reached. A wish in the text may
    be about other input, and counts only if it is the title, and the report has one piece of code with one call.
    """
    if not reading.is_complete or reading.is_guess or reading.is_supplied or report.error or report.expected:
        return False
    marks = re.findall(r"(?m)^\w[^#\n]*\) *#(?!.*\bor\b)(.*)", reading.code)
    if quotes.asked_for("\n".join(marks), []):
        return True
    *before, last = ast.parse(reading.code).body
    is_one_call = isinstance(last, ast.Expr) and isinstance(last.value, ast.Call)
    is_alone = len(report.readings) == 1 and all(isinstance(node, _SETS_UP) for node in before)
    is_the_point = quotes.wished_errors(report.title, False) and _MISSES_AN_ERROR.search(report.title)
    return bool(is_one_call and is_alone and is_the_point and not _ELSEWHERE.search(report.log))


def lacking(report: Report, reading: Reproducer, printed: str, expected: list[str]) -> Prints | None:
    """Return the symptom, if a run that passed has none of the values, or not the error, that the reporter expected."""
    with_types = is_about_types(report)
    right = {value: count(value, printed, with_types) for value in expected if tokens(value)}
    if not (report.wished_errors or (right and not prints_expected(expected, reading, printed))):
        return None
    return Prints(
        wrong={}, right=right, right_errors=report.wished_errors, with_types=with_types, is_strict=False
    )
