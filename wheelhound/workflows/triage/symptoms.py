"""A bug as one run showed it, and whether the run of another release shows it too."""

import difflib
import re
from bisect import bisect_left
from collections import Counter
from functools import partial
from typing import Literal

from wheelhound._core.model import Failure, Outcome, Record
from wheelhound._core.signatures import reads_alike, same
from wheelhound.bisect.search.labels import printed_lines
from wheelhound.workflows.triage.reading.quotes import ANY_ERROR

Shows = Literal["bug", "fine", "other"]
# These say that the script lacks something, or that a release does.
LACKS = (
    "NameError",
    "ModuleNotFoundError",
    "ImportError",
    "FileNotFoundError",
    "SyntaxError",
    "URLError",
    "EOFError",
)
_INTERNAL = ("AssertionError", "SystemError", "PanicException")  # raised by a package, they are its crashes
# These are seldom raised on purpose.
_SLIPS = ("IndexError", "KeyError", "AttributeError", "UnboundLocalError", "RecursionError")
_PYTHONS_OWN = re.compile(r"TypeError: (\w+\(\) arg \d|unsupported operand|'\w+' object is not|unhashable)")
_MOSTLY = 0.75
TELLING_WORDS = 4
_TOKEN = re.compile(r"""-?\d+\.?\d*(?:e[+-]?\d+)?|\w+|,(?=\))|[^\s\w'"`,]""")  # (1,) is not (1)
# How releases and machines print one value differently.
_STYLE = re.compile(
    r"place=\w+\([^)]*\)|stop_gradient=\w+|\b(np|numpy|paddle|torch)\.|\b0x[0-9a-fA-F]+|…"
    r"|\x1b\[[\d;]*m|[\x00-\x08]"
)
_SCALAR = re.compile(r"\bnp\.(?:(?:u?int|float|complex)\d+|str_)\(([^()]*)\)|\bnp\.(True|False)_")
_SIZE = re.compile(r"\b(?:paddle|torch)\.Size\((\[[^()]*\])\)")
_BYTES = re.compile(
    r"(?:(?<=>) Size:|(\) (?:\S*[a-zU]\d\S*|bool|object))) \d+[kMG]?B\b"
)  # newer xarrays add them
_CLASS = re.compile(r"(?m)^<class '([\w.]+)'>$")  # IPython shows only the name
_TYPE = re.compile(r"dtype(=|: )\S+?(?=[\s,)]|$)", re.MULTILINE)
_WRAPPED = re.compile(r"(?:([A-Z]\w+)\(|[\[{])(.+)[)\]}]")
_ESCAPED = re.compile(r"(?<=[a-z])_(?==)")  # a field `from` may become `from_`
_ELISION = re.compile(r"(?m)^ *(?:\.{3}|\[\.{3}\]) *$")  # a line that stands for those left out
_NOISE = re.compile(
    r"(?m)^(.*Warning: .*(\n  .*)?|[IWE]\d{4} \d\d:.*|.*(?i:version)(_info\b|_*[ :=]+v?\d).*)$"
)


def tokens(text: str, with_types: bool = True, digits: int | None = None) -> list[str]:
    """Return the words and numbers of an output, whatever its style. Fractions are rounded to so many `digits`."""
    text = _SIZE.sub(r"\1", _NOISE.sub("", text)).replace("\\n", "\n")  # as a string's repr has it
    text = _CLASS.sub(r"\1", _BYTES.sub(r"\1", text))
    text = _STYLE.sub("", _SCALAR.sub(lambda found: found[1] or found[2] or "", text))
    words = _TOKEN.findall(text if with_types else _TYPE.sub("", text))
    fractions = (re.fullmatch(r"-?\d+\.\d*(e[+-]?\d+)?", word) for word in words)
    return [
        repr(float(f"{float(word):.{digits or 17}g}")) if is_fraction else word
        for word, is_fraction in zip(words, fractions, strict=True)
    ]


def spelling(text: str) -> list[str]:
    """Return the tokens of an output that is compared with another run's, where `'1'` is not `1` and timings vary."""
    text = "\n".join(printed_lines(text))
    return tokens(re.sub("['\"]", "'", text).replace("'", " QUOTE "))


def _is_its_result(value: list[str], line: list[str], is_alone: bool) -> bool:
    """Tell whether a line ends with a value; or is all the output, with it among words, as in "found 2 rows"."""
    if line[-len(value) :] == value or line[-len(value) - 1 :] == [*value, ")"]:
        return True
    among_words = re.fullmatch(r"(?:[A-Za-z]+ )+(?:: )?(-?\d[\d.]*)(?: [a-z]+)+(?: \( s \))?", " ".join(line))
    return bool(is_alone and among_words and [among_words[1]] == value)


def count(quote: str, printed: str, with_types: bool = True, digits: int | None = None) -> int:
    """Return how often a value was printed. A short one counts only as a line's result, since 0 is in many arrays."""
    wanted = tokens(quote, with_types, digits)
    if not wanted:
        return 0
    if len(wanted) <= 2 and "\n" not in quote.strip():
        lines = (tokens(line, with_types, digits) for line in printed.split("\n"))
        is_alone = "\n" not in printed.strip()
        return sum(_is_its_result(wanted, line, is_alone) for line in lines)
    return len(
        re.findall(
            f"(?= {re.escape(' '.join(wanted))} )", f" {' '.join(tokens(printed, with_types, digits))} "
        )
    )


def layout(text: str) -> str:
    """Return an output with its spaces and line breaks, however it is quoted."""
    lines = re.sub("['\"`]", "", text.replace("\\n", "\n")).split("\n")
    return "\n".join(line.rstrip() for line in lines).strip()


def parts(value: str) -> list[str]:
    """Return the stretches of a pasted output between the lines that stand for more."""
    return [part.strip("\n") for part in _ELISION.split(value) if part.strip()]


def prints_in_order(values: list[str], printed: str, with_types: bool) -> bool:
    """Tell whether each value was printed after the one before it. Any long session has a True and a False."""
    lines = printed.split("\n")

    def is_within(value: str, end: int) -> bool:
        return count(value, "\n".join(lines[:end]), with_types) > 0

    for value in values:
        ends = range(1, len(lines) + 1)
        at = bisect_left(ends, True, key=partial(is_within, value))
        if at == len(ends):
            return False
        del lines[: at + 1]
    return True


def _form(value: str) -> list[str]:
    words = " ".join(tokens(value)).removesuffix(" .")  # a sentence's full stop may be inside the quotes
    return re.sub(r"-?\d[\d.e+-]*|\b(nan|inf|True|False)\b", "#", words).split()


def is_comparable(value: str, other: str) -> bool:
    """Tell whether two values are written alike, so that one may stand in the other's place."""
    return _form(value) == _form(other)


def is_a_correction(right: str, wrong: str) -> bool:
    """Tell whether an expected value is the wrong one with little changed, and so is given exactly."""
    return difflib.SequenceMatcher(None, _form(right), _form(wrong)).ratio() >= _MOSTLY


def _numbers(text: str) -> list[str]:
    """Return the numbers of an output, with those that touch a letter: a time may follow a T or a space."""
    return re.findall(r"-?\d+(?:\.\d+)?(?:e[+-]\d+)?", " ".join(tokens(text, with_types=False)))


def _is_rewrapped(value: str, printed: str) -> bool:
    """Tell whether a line has a value's content, in brackets for a class's name or the reverse: {1} and Set(1)."""
    own = _WRAPPED.fullmatch(value.strip())
    others = filter(None, (_WRAPPED.fullmatch(line.strip()) for line in printed.split("\n")))
    return any(
        own and bool(own[1]) != bool(other[1]) and tokens(own[2]) and tokens(own[2]) == tokens(other[2])
        for other in others
    )


def _is_repunctuated(value: str, printed: str) -> bool:
    """Tell whether a line has a value's words and numbers, with some marks for others or without its `<>`."""

    def words_and_marks(text: str) -> tuple[list[str], Counter[str]]:
        own = tokens(text)
        return [t for t in own if re.search(r"\w", t)], Counter(t for t in own if not re.search(r"\w", t))

    words, marks = words_and_marks(value)
    lines = map(words_and_marks, printed.split("\n"))
    changes = ((marks - theirs, theirs - marks) for same_words, theirs in lines if same_words == words)
    return len(words) > 2 and any((lost and new) or set(lost + new) == {"<", ">"} for lost, new in changes)


def _lacks_the_api(failure: Failure) -> bool:
    """Tell whether an error reads as if the release had no such function or argument."""
    return bool(re.search(r"(keyword|positional) argument|no attribute", failure.message))


def lacks_something(outcome: Outcome) -> bool:
    """Tell whether the script failed for want of a name, a module or a file."""
    failure = outcome.failure
    return bool(
        failure and failure.name in LACKS and (not failure.frames or failure.name == "FileNotFoundError")
    )


def gets_to_the_package(outcome: Outcome) -> bool:
    """Tell whether a release ran the script to its end, or failed in something that it does have."""
    failure = outcome.failure
    if not failure:
        return outcome.status == "pass"
    return not (
        failure.on_import or lacks_something(outcome) or (_lacks_the_api(failure) and not failure.frames)
    )


def _is_clean(failure: Failure) -> bool:
    """Tell whether an error is a proper refusal."""
    is_other = _lacks_the_api(failure) or failure.on_import or failure.name in (*LACKS, *_INTERNAL)
    return failure.kind == "exception" and not is_other


def _is_wished_for(failure: Failure, wishes: list[str]) -> bool:
    if ANY_ERROR in wishes:
        is_meant = failure.name != "NotImplementedError" and not _PYTHONS_OWN.search(failure.message)
        return is_meant and _is_clean(failure)
    return failure.name in wishes


class Fails(Record):
    """An error, a crash or a hang."""

    failure: Failure
    right_errors: list[str]  # the reporter would rather see one of these

    def shows(self, outcome: Outcome) -> Shows:
        own, failure = self.failure, outcome.failure
        if not failure:
            still_says_it = own.kind == "exit" and count(own.message.partition(": ")[2], outcome.text)
            return "fine" if outcome.status == "pass" and not still_says_it else "other"
        if same(failure, own) and (
            own.kind not in ("exception", "exit") or reads_alike(failure.message, own.message)
        ):
            return "bug"
        if own.kind == failure.kind == "signal":
            return "bug"
        if failure.message == own.message and len(own.message.split()) > TELLING_WORDS:
            return "bug"  # the code that raises it has moved
        is_internal = own.name in _INTERNAL and (own.frames or own.name != "AssertionError")
        if (own.kind in ("signal", "hang") or is_internal) and _is_clean(failure):
            return "fine"
        is_a_slip = failure.name in _SLIPS and failure.name not in self.right_errors
        is_mended = failure.name != own.name and not is_a_slip and _is_wished_for(failure, self.right_errors)
        return "fine" if is_mended else "other"


class Prints(Record):
    """Wrong values. Each is given with how often the run that reproduced the bug printed it."""

    wrong: dict[str, int]
    right: dict[str, int]
    right_errors: list[str]  # raising one of these in their place is right too
    with_types: bool  # the report is about dtypes
    with_layout: bool = False  # the report is about spaces or line breaks
    is_strict: bool  # the expected value is known exactly, so that any third one is not right
    output: list[str] | None = None  # all that the run printed, if it is steady and no value is wrong
    mended: str | None = None  # the output of a release with the whole fix

    def times(self, value: str, printed: str, digits: int | None = None) -> int:
        """Return how often an output has a value, in the respects that the report is about."""
        if self.with_layout and layout(value) not in layout(printed):
            return 0
        return count(value, printed, self.with_types, digits)

    def _misses_the_point(self, printed: str) -> bool:
        """Tell whether an output has changed, though not in the way or the line that an expected value points to."""
        if "\n" not in printed.strip():
            return any(is_comparable(value, printed) for value in self.right)
        lines = [line for value in self.wrong for line in value.split("\n")]
        for value in self.right if len(lines) > 1 else ():
            others = [line for line in lines if tokens(line) != tokens(value)]
            if any(count(line, printed) for line in difflib.get_close_matches(value, others, n=1)):
                return True
        return False

    def without_contrasts(self, mended: str) -> "Prints":
        """Return it with only the values that a mended release does not print. The others were right all along."""
        gone = {value: n for value, n in self.wrong.items() if self.times(value, mended) < n}
        return self.but(wrong=gone or self.wrong)

    def _is_half_mended(self, printed: str, mended: str) -> bool:
        """Tell whether an output lacks a part of what the mended one has put right."""
        gained = set(self.gained(printed))
        if wanted := set(self.gained(mended)):
            is_alone = len(self.wrong) == 1 and "\n" not in "".join(self.wrong).strip()
            return not (wanted <= gained or is_alone)
        lines = (line for value in self.wrong for line in value.split("\n"))
        times = partial(count, with_types=False, digits=5)
        return any(times(line, printed) > times(line, mended) for line in lines)

    def gained(self, printed: str) -> list[str]:
        """Return the expected values that an output has more often than the one with the bug."""
        return [value for value, n in self.right.items() if self.times(value, printed) > n]

    def shows(self, outcome: Outcome) -> Shows:
        if outcome.status != "pass":
            return (
                "fine" if outcome.failure and _is_wished_for(outcome.failure, self.right_errors) else "other"
            )
        printed = outcome.printed or ""
        shows = self._by_values(printed)
        if shows == "fine" and self.mended and self._is_half_mended(printed, self.mended):
            return "other"
        return shows

    def _by_values(self, printed: str) -> Shows:
        def is_kept(digits: int | None) -> bool:
            return all(self.times(value, printed, digits) >= n for value, n in self.wrong.items())

        gained = self.gained(printed)
        if self.wrong and is_kept(None):
            # If the expected value has come as well, the one that stayed was there for contrast.
            if any(len(tokens(a)) > 1 and is_comparable(a, b) for a in gained for b in self.wrong):
                return "fine"
            return "other" if any(len(tokens(value)) > 1 for value in gained) else "bug"
        if gained:
            return "fine"
        if not self.wrong:
            return "bug" if self.output in (None, tokens(printed, self.with_types, digits=5)) else "other"
        # If all that the reporter asks for is an error, another value is none.
        if self._misses_the_point(printed) or (self.right_errors and not self.right):
            return "other"
        # The same numbers in another dress are no fix, unless the report is about that.
        is_restyled = not (self.with_types or self.with_layout) and all(
            count(_ESCAPED.sub("", value), _ESCAPED.sub("", printed), with_types=False) >= n
            or _is_rewrapped(value, printed)
            or _is_repunctuated(value, printed)
            or (len(own := _numbers(value)) > 2 and count(" ".join(own), " ".join(_numbers(printed))) >= n)
            for value, n in self.wrong.items()
        )
        return "other" if self.is_strict or is_kept(5) or is_restyled or not printed.strip() else "fine"


class Passes(Record):
    """A check that passes because of the bug."""

    def shows(self, outcome: Outcome) -> Shows:
        if outcome.status == "pass":
            return "bug"
        return "fine" if outcome.failure and outcome.failure.name == "AssertionError" else "other"


class Departs(Record):
    """Output that is not that of the release which the reporter calls good."""

    good: list[str]
    bad: list[str] | None  # None: it varies from run to run

    def shows(self, outcome: Outcome) -> Shows:
        if outcome.status != "pass":
            return "other"
        printed = spelling(outcome.printed or "")
        if printed == self.good:
            return "fine"
        return "bug" if self.bad in (None, printed) else "other"


Symptom = Fails | Prints | Passes | Departs
