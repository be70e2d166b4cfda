"""Tell whether two findings may have one cause."""

from wheelhound._core.results import Case, Finding
from wheelhound._core.symptoms import is_one


def cause_of(finding: Finding) -> str:
    """Return the name under which a filing keeps a finding's commit or range."""
    return finding.after.ref if finding.culprit else f"{finding.before.ref}..{finding.after.ref}"


def steps(finding: Finding) -> set[str]:
    """Return the changes that a finding suspects. A PR keeps its number and subject when its branch is rewritten."""
    if not finding.suspects:  # releases: two such ranges overlap for certain only where they share an end
        return {f"after {finding.before.ref}", f"up to {finding.after.ref}"}
    return {f"#{each.pr} {each.subject}" if each.pr else each.commit for each in finding.suspects}


def width(finding: Finding) -> int:
    """Return how many suspects it has. Without a repository there is no telling."""
    return len(finding.suspects) or 1 << 30


def is_same(one: Finding, other: Finding) -> bool:
    return width(one) == width(other) and steps(one) == steps(other)


def is_alike(case: Case, others: list[Case]) -> bool:
    """Tell whether one of the others fails in the same way: the same test, or the same words from the same place."""
    mine = case.after.failure
    for other in others:
        theirs = other.after.failure
        if not (mine and theirs):
            continue
        if (case.suite, case.test) == (other.suite, other.test) and is_one(mine, theirs):
            return True
        is_telling = mine.frames or mine.operator or (mine.kind == "exception" and mine.message != mine.name)
        if is_telling and (mine.frames, mine.message) == (theirs.frames, theirs.message):
            return True
    return False
