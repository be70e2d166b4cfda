"""Whether a reporter complains, in words, of a result that is not finite."""

import re

from wheelhound import projects
from wheelhound.workflows.triage.reading.passages import Passage
from wheelhound.workflows.triage.reading.quotes import is_denied

_WORD = r"(?<![A-Za-z_])(nan|inf)(?:s|inity)?(?![A-Za-z_(])"
_RESULT = re.compile(
    r"(?i)(?:\b(?:return(?:s|ed|ing)|gives?|giving|produc(?:es?|ing)|yields?|outputs?|results? in|becomes?|get|got"
    r"|(?:gradient|grad|result|output|loss)s? (?:is|are|contains?|ha(?:s|ve)))\b"
    r"|出现|返回|输出|得到|产生|变成|[为是])"
    rf"(?:了|全是|全为| +(?:an?|all|only|some)\b)?[ `*]*-?(?:np\.)?{_WORD}"
)
_CLAUSE_END = re.compile(r"[,;，；。\n]|\. ")


def _is_of_another_library(clause: str, package: str | None) -> bool:
    words = set(re.findall(r"[a-z]+", clause.lower().replace("pytorch", "torch")))
    others = words - projects.spellings(package or "")
    return any(word == "torch" or projects.is_well_known(word) for word in others)


def not_finite(complaint: str, passages: list[Passage], package: str | None) -> str | None:
    """Return `nan` or `inf`, if it is said to be the result, and no wish or praise speaks of either."""
    if any(re.search(f"(?i){_WORD}", each.text) for each in passages if each.role == "expected"):
        return None
    for found in _RESULT.finditer(complaint):
        clause = _CLAUSE_END.split(complaint[max(found.start() - 200, 0) : found.start()])[-1]
        # "It is NaN for floats, but 0 for integers" may complain of either.
        goes_on = re.match(r"[^.。\n]*(\b(but|while|whereas)\b|[但而却])", complaint[found.end() :])
        if not (is_denied(complaint, found.start()) or goes_on or _is_of_another_library(clause, package)):
            return found[1].lower()
    return None
