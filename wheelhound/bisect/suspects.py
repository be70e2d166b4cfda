"""Name the commits of a finding, rank them, and say whom to mention."""

from collections.abc import Sequence

from wheelhound._core.model import Commit
from wheelhound._core.results import Finding
from wheelhound.bisect import owners
from wheelhound.bisect.leads import file_name
from wheelhound.builds.attribution import attributed
from wheelhound.builds.git import Entry, Repository

_MOST_RANKED = 5000


def with_suspects(
    finding: Finding, repository: Repository, base: str, entries: Sequence[Entry], mention: Sequence[str]
) -> Finding:
    """Return the finding with these commits, which follow `base`, as its suspects. `mention` is always named."""
    suspects = _hinted(attributed(repository, entries), finding, repository, base)
    finding = finding.but(suspects=suspects)
    if not (finding.culprit and finding.may_mention) or finding.kind != "regression":
        return finding
    named = owners.people(repository, finding.culprit, base) + [name.lstrip("@") for name in mention]
    return finding.but(mention=list(dict.fromkeys(named)))


def _hinted(suspects: list[Commit], finding: Finding, repository: Repository, base: str) -> list[Commit]:
    """Mark the suspects whose changed paths are in the traceback. A hint never replaces a run."""
    failures = (outcome.failure for case in finding.cases for outcome in (case.before, case.after))
    traced = {file_name(path) for failure in failures if failure for path in failure.paths}
    if not (traced and 1 < len(suspects) <= _MOST_RANKED):
        return suspects
    changed = repository.changed_paths(base, suspects[-1].commit)

    def hint(suspect: Commit) -> int:
        names = map(file_name, changed.get(suspect.commit, []))
        return sum(name in traced or name.rpartition("/")[2] in traced for name in names)

    return [suspect.but(hint=hint(suspect)) for suspect in suspects]
