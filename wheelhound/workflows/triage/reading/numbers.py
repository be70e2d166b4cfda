"""Whether a reporter complains, in words, of a result that is not finite."""

import re

from wheelhound.workflows.triage.reading.libraries import names_another
from wheelhound.workflows.triage.reading.passages import Passage
from wheelhound.workflows.triage.reading.quotes import is_denied

_WORD = r"(?<![A-Za-z_])(nan|inf)(?:s|inity)?(?![A-Za-z_(])"
_RESULT = re.compile(
    r"(?i)(?:\b(?:return(?:s|ed|ing)|gives?|giving|produc(?:es?|ing)|yields?|outputs?|results? in|becomes?|get|got"
    r"|(?:gradient|grad|result|output|loss)s? (?:is|are|contains?|ha(?:s|ve)))\b"
    r"|出现|返回|输出|得到|产生|变成|[为是])"
    rf"(?:了|全是|全为| +(?:an?|all|only|some)\b)?[ `*]*-?(?:np\.)?{_WORD}"
)
_SENTENCE_END = re.compile(r"[。\n]|\. ")
_BLAMES = re.compile(r"(?i)wrong|incorrect|unexpected|\bbug\b|becomes?\b|出现|变成|异常|错误|不符")
# The NaN may be what should happen, or one side of a contrast.
_MAY_BE_RIGHT = re.compile(
    r"(?i)\b(old\w*|earlier|doc(s|ument\w*)?|by design|but|while|whereas)\b|旧|以前|之前|文档|没有?问题|[但而却]"
)


def not_finite(title: str, complaint: str, passages: list[Passage], package: str | None) -> str | None:
    """Return `nan` or `inf`, if the title or a complaint calls it the result, and no wish speaks of either."""
    if any(re.search(f"(?i){_WORD}", each.text) for each in passages if each.role == "expected"):
        return None
    for sentence in [title, *filter(_BLAMES.search, _SENTENCE_END.split(complaint))]:
        found = _RESULT.search(sentence)
        if not found or is_denied(sentence, found.start()) or _MAY_BE_RIGHT.search(sentence):
            continue
        if not names_another(re.split("[,;，；]", sentence[: found.start()])[-1], package):
            return found[1].lower()
    return None
