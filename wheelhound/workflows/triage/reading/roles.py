"""Whether the words around a block present it as what happens, or as what should."""

import re
from typing import Literal

Role = Literal["actual", "expected", "unsaid"]
_EXPECTED = re.compile(
    r"(?i)expect|should(?!n't| not| reproduce)|\bcorrect|\bfine\b|\bwork(s|ed)\b|\bgood\b|before|previous"
    r"|\bdesired|ought to|used to|workaround|(not|n't) (arise|happen|occur)\b"
    r"|no (trouble|problem|error|issue)|for comparison|对比|期望|期待|预期|(?<!不)正确|应为|(?<!不)正常"
)
_ACTUAL = re.compile(
    r"(?i)unexpect|incorrect|\bwrong|actual|\bI get\b|\bgot\b|broken|fails|(?<!no )error"
    r"|instead|\bbut\b|however|\bnow\b"
    r"|(not|n't|no longer|never|stopped) (\w+ ){0,2}(work|correct|expect)\w*( as expected| correctly| fine)?"
    r"|what happened|current|实际|报错|错误|不正常|不正确|但"
)
_HAS_AN_ERROR = re.compile(r"(?m)Traceback \(most recent call last\)|^[\w.]+(Error|Exception): ")
_MARKS_A_FAULT = re.compile(
    r"(?im)#.*(<-+|  |# ?)\W*(wrong|incorrect|bug)\W*$|\S +# *(wrong|incorrect)\b"
    r"|^print\(.*\) +#.*[\])}\d'][ ,(-]+(wrong|incorrect)\b"
)
# It has its value, so it does not point at the code below.
_WHOLE_WISH = re.compile(
    r"(?i)\b(expect\w* (\w+ ){1,4}to (be|return|give|print)|expecting|I (would )?expect(ed)?) (`[^`]+`|-?[\d.]+)\.? *$"
)
_BRINGS_AN_EXAMPLE = re.compile(r"(?i)(here|below)(['’]s| is) (an?|the) (\w+ ){0,2}(example|repro\w*|MWE)\b")
_BLAMES_IT = re.compile(r"(?i)^\W*the (\w+ below|following( \w+)?) is (wrong|incorrect)\b.*[^:：\s]\s*$")
_ASIDE = re.compile(r"(?<=\w )\((?:[^()\s]+ ){4,}[^()]*\)")
_INSTRUCTION = re.compile(r"(?i)^\W*please (include|provide|paste|add|share) .*\band\b.*")  # left from a form
_EXPECTED_ERROR = re.compile(
    r"(?i)expect|used to|previous|should (raise|throw|fail)|for comparison|对比|期望|期待|预期"
    r"|\b(correctly|rightly|properly) (rais|thr[eo]w|reject|refus)[^.\n]{0,40}$"
)
_WANTS_NO_ERROR = re.compile(
    r"(?i)\bno (error|exception|crash)s?\W*$|\b(to|should) (work|succeed|run|pass)\W*$|without (an? )?\w+\W*$"
)
# What a reporter only wonders about: "I have not checked whether it works in 1.2".
OPEN_QUESTION = re.compile(r"(?i)(\bwhether|\b(check\w*|know|sure|tell) if)\b([^.,;:\n]|\.\d)*")
MENDED = re.compile(r"(?i)back-?port|fixed in")  # so of two versions, the older has the bug
_FIRST_SENTENCE = re.compile(r"[\s,.，]*+([^.!。！:：\n]{2,60}?)(?:[.!。！]|[,，] ?(?=but\b|但)|\n\n|\s*\Z)")
# A sentence of these words alone approves, if it has one of the first kind. Any other word may be a "not" or an "if".
_PRAISE = (
    r"fine|correct(ly)?|right|ok(ay)?|good|expect(ed)?|works|intended|makes sense"
    r"|正常|正确|没有?问题|符合预期|对的"
)
_AROUND_PRAISE = (
    r"this|that|it|which|is|['’]s|one|all|as|just|exactly|so far|so|looks|what|I|would|the|result|output|behaviou?r"
    r"|and|of course|这个?|是|的|结果|输出"
)
_APPROVES = re.compile(
    rf"(?i)(?=.*(?:{_PRAISE}))(?:[ ,，]*(?>{_PRAISE}|{_AROUND_PRAISE}))+"
    r"|that(?: is|['’]s) what (?!.*(?:not|n['’]t|\bbut\b)).*(?:expect\w*|should \w+)"
)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)[.!?] +(?=[A-Z])|[。！？](?=\S)")
_BOTH = re.compile(
    r"(?i)\b(actual|output|observed|current|result)s?( \w+)? ?(and|vs\.?|versus|&|/) ?expected"
    r"( \w+)?\W*$"
)
_GOES_ON = re.compile(r"(?i)\blike (this|so)|for (example|instance)|e\.g\.|i\.e\.|namely|that is|例如|比如")


def _by_cues(text: str, *phrases: str) -> Role | None:
    """Return a block's role by the last cue of the first phrase that has one."""
    # "This should work:" over a traceback is a complaint.
    wish = _EXPECTED_ERROR if _HAS_AN_ERROR.search(text) else _EXPECTED
    roles: dict[Role, re.Pattern[str]] = {"expected": wish, "actual": _ACTUAL}
    for words in phrases:
        if wish is _EXPECTED_ERROR and _WANTS_NO_ERROR.search(words):
            return "actual"
        if cues := [(found.end(), role) for role, cue in roles.items() for found in cue.finditer(words)]:
            return max(cues, key=lambda cue: (cue[0], cue[1] == "actual"))[1]
    return None


def _asserted(label: str) -> str:
    return _ASIDE.sub("", OPEN_QUESTION.sub("", _INSTRUCTION.sub("", label)))


def of_code(text: str, label: str, heading: str) -> Role:
    """Return the role of code that stands below this line, in the section with this heading."""
    if _MARKS_A_FAULT.search(text):
        return "actual"
    said, heading = (_BOTH.sub("", each) for each in (_WHOLE_WISH.sub("", _asserted(label)), heading))
    last = _SENTENCE_END.split(said)[-1]
    if _BLAMES_IT.search(last):
        return "actual"  # whatever wish the sentence goes on with
    # "The other one works. Here is an example:" brings an example of the bug.
    return _by_cues(text, last if _BRINGS_AN_EXAMPLE.match(last) else said, heading) or "actual"


def of_output(text: str, label: str, heading: str) -> Role:
    """Return the role of an output. After "I expected more. It says:", the wish may be about something else."""
    said = _asserted(label)
    if _BOTH.search(said) or (_BOTH.search(heading) and not _by_cues(text, said)):
        return "actual" if _HAS_AN_ERROR.search(text) else "unsaid"
    role = _by_cues(text, said, heading) or "actual"
    last = _SENTENCE_END.split(said)[-1]
    if role == "actual" or _GOES_ON.search(last) or _by_cues(text, last, heading) == "expected":
        return role
    return "actual" if _HAS_AN_ERROR.search(text) else "unsaid"


def approval(prose: str) -> str:
    """Return the first sentence, if it does nothing but approve of what came before."""
    first = _FIRST_SENTENCE.match(prose)
    if first and _APPROVES.fullmatch(first[1]) and not re.match(r"(?i)expect|correct|I ", first[1]):
        return first[0]
    return ""
