"""The values that a comment in a reporter's code gives."""

import re
import textwrap

from wheelhound.workflows.triage.reading.quotes import APPROVAL, LOOKS_LIKE_A_VALUE, WISH

_SEEN_IN_COMMENT = re.compile(
    r"(?i)\s*(?:-+>|=+>|((?:incorrectly|wrongly)\W+[a-z]+s"
    r"|(?:this )?(?:prints|returns|gives|shows)|outputs?|got|actual|result|输出|Out ?\[\d+(?=\]))\b\]?:?)\s*"
)
_REMARK = re.compile(
    rf"(?i)[,;]? *(?:<-+|\(|\bbut\b|(?:\bwhich |\bthis )?\bis\b)? *(?:{WISH}|\bwrong|\bincorrect|\bbug\b)"
    r"|, +not\b| +#"
)
# A bare "Output:" may be the docs', or another library's.
_HEADS_AN_OUTPUT = re.compile(r"(?i) *((actual|observed) outputs?|(实测|实际)(输出|结果)+)[:：] *")
_THEN_EXPECTED = re.compile(r"(?is)(.+?)\n *(?:expected(?: output| result)?|should be)[:：] *\n(.+)")
_POINTS_AT_A_FAULT = re.compile(r"(?i) *<-+ (?:(?!not )[a-z]+ ){1,5}(wrong|incorrect)\b")
_PROSE = re.compile(rf"(?:\b[a-z']+ ){{3}}|[\u4e00-\u9fff]|\w\(|(?i:{WISH}|\bwrong)")
_GLOSSED = re.compile(
    r"""(.*?[\])}'"]|-?[\d.]+|True|False|None)(?:[,;:]| +[-–—]+| {2,}) *(?:[A-Za-z']+ ){2}[^\])}"]*"""
)
_BRACKETS_THEN_WORDS = re.compile(r"([\[({].*?[\])}]) (?:[a-z']{2,} ){3}.*")


def _without_gloss(value: str) -> str:
    """Return a value without the words that a comment goes on with, as in "[1, 2] - the order is lost"."""
    found = _GLOSSED.fullmatch(value)
    return found[1] if found else value


def in_comment(comment: str) -> tuple[list[str], list[str], list[str]]:
    """Return the value that a comment says was seen, the one that it gives bare, and the one that it expects."""
    labelled = {
        role: re.findall(rf"(?im)^ *(?:{cue})(?: output| result)?[ :：]+`?([^`\n]+)`? *$", comment)
        for role, cue in (("seen", "actual|got|实际"), ("wished", "expected|期望|预期"))
    }
    if all(labelled.values()):
        return labelled["seen"], [], labelled["wished"]
    if (both := _THEN_EXPECTED.fullmatch(comment)) and not _PROSE.search(both[1]):
        seen, wished = (textwrap.dedent(part).strip() for part in both.groups())
        if LOOKS_LIKE_A_VALUE.match(seen) and LOOKS_LIKE_A_VALUE.match(wished):
            return [seen], [], [wished]
    heading, _, rest = comment.partition("\n")
    if rest.strip() and _HEADS_AN_OUTPUT.fullmatch(heading) and not re.search(f"(?i){WISH}", rest):
        return [textwrap.dedent(rest).strip()], [], []
    if APPROVAL.search(comment):
        return [], [], []
    if comment.strip().count("\n") > 1 and not _PROSE.search(comment) and not _SEEN_IN_COMMENT.match(comment):
        return [], [comment.strip()], []  # a table, or another value that begins with a word
    comment = _POINTS_AT_A_FAULT.sub(r" <- \1", comment)
    cue = _SEEN_IN_COMMENT.match(comment)
    value, *remark = _REMARK.split(comment[cue.end() if cue else 0 :], maxsplit=1)
    if cue and cue[1] and (bracketed := _BRACKETS_THEN_WORDS.fullmatch(value.strip())):
        value = bracketed[1]
    values = [_without_gloss(value.strip())] if LOOKS_LIKE_A_VALUE.match(value.strip()) else []
    wish = re.split(f"(?i){WISH}", remark[0])[-1].strip(" :!).") if remark else ""
    wish, *refused = re.split(",? +not +", wish, maxsplit=1)  # "should be 3, not 4"
    expected = [_without_gloss(wish)] if LOOKS_LIKE_A_VALUE.match(wish) else []
    if not values and re.search(", +not\\b", comment) and not re.search(f"(?i){WISH}", comment):
        return [], [], []  # of "it has to be 3, not 4", either may be the right one
    values = values or [
        _without_gloss(each) for each in refused if expected and LOOKS_LIKE_A_VALUE.match(each)
    ]
    return (values, [], expected) if (cue and cue[1]) or remark else ([], values, expected)
