"""Find what the journal has about a watch again, after its folder or its repository was moved."""

from contextlib import suppress
from pathlib import Path

from wheelhound._core.config import is_url
from wheelhound._core.errors import UsageError
from wheelhound._core.journal import Journal
from wheelhound._core.model import Record
from wheelhound._core.text import digest
from wheelhound._core.watching import Filing, TickLog
from wheelhound.builds.git import Repository
from wheelhound.runners.workspace import Workspace
from wheelhound.trackers.base import Tracker, name_in
from wheelhound.trackers.folder import Folder
from wheelhound.workflows.watch.filings import kind_of


def follow_tracker(journal: Journal, tracker: Tracker) -> None:
    """Take over the filings whose issues are in this folder now. Their markers say which those are."""
    own = kind_of(tracker.name)
    others = [kind for kind in journal.kinds("filing ") if kind != own]
    if not (others and isinstance(tracker, Folder)):
        return
    here = {name_in(issue.body): issue for issue in tracker.issues()}
    known = set(journal.keys(own))
    for kind in others:
        filings = journal.records(kind, Filing).values()
        if not (found := [f for f in filings if f.nonce in here and f.id not in known]):
            continue
        if not any(
            Path(filing.url or "").is_file() for filing in found
        ):  # a copy leaves the original its own
            journal.rename(kind.replace("filing", "triaged"), own.replace("filing", "triaged"))
            journal.rename(kind, own)
        journal.put_all((own, filing.id, filing.but(url=here[filing.nonce].url)) for filing in found)


class _Home(Record):
    """Where a watch lives, and what it watches: each package or repository, with its branch."""

    folder: str
    sources: list[tuple[str | None, str | None]]


def identity(workspace: Workspace) -> str:
    """Return the name under which the journal keeps this watch. It takes over from one whose folder has gone."""
    journal, config = workspace.journal, workspace.config
    sources = sorted({(e.repo or e.package, e.branch) for e in config.environments.values()}, key=str)
    here = _Home(folder=str(Path(config.tracker.folder).parent), sources=sources)
    known = journal.records("watch", _Home)
    if name := next((name for name, home in known.items() if home == here), None):
        return name
    name = next((name for name, home in known.items() if _was_moved(workspace, name, home, here)), None)
    released = digest(list(map(str, sources)))  # release 0.1.0 went by the sources alone
    name = name or (digest(released, here.folder) if released in known else released)
    journal.put("watch", name, here)
    return name


def _was_moved(workspace: Workspace, name: str, old: _Home, new: _Home) -> bool:
    if old.folder != new.folder and Path(old.folder).exists():
        return False
    if old.sources == new.sources:
        return True
    gone = [place or "" for place, branch in old.sources if (place, branch) not in new.sources]
    if {branch for _, branch in old.sources} != {branch for _, branch in new.sources}:
        return False
    if not all(Path(place).is_absolute() and not Path(place).exists() for place in gone):
        return False
    environments = workspace.config.environments
    for tick in workspace.journal.records(f"tick {name}", TickLog, 1).values():
        for environment, head in tick.heads.items():
            repo = environments[environment].repo if environment in environments else None
            with suppress(UsageError):
                if repo and not is_url(repo) and Repository(repo, workspace.home).find(head):
                    return True
    return False
