"""Find what the journal has about a watch again, after its folder or its repository was moved."""

from contextlib import suppress
from pathlib import Path

from wheelhound._core.config import Config, is_url
from wheelhound._core.errors import UsageError
from wheelhound._core.journal import Journal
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
    for kind in others:
        filings = journal.records(kind, Filing).values()
        if found := [f.but(url=here[f.nonce].url) for f in filings if f.nonce in here]:
            journal.put_all((kind, filing.id, filing) for filing in found)
            journal.rename(kind.replace("filing", "triaged"), own.replace("filing", "triaged"))
            journal.rename(kind, own)


def _sources(config: Config) -> list[tuple[str | None, str | None]]:
    return sorted({(e.repo or e.package, e.branch) for e in config.environments.values()}, key=str)


def identity(workspace: Workspace) -> str:
    """Return what tells this watch from others: its packages or repositories, and their branches.

    A new one takes over from a watch whose local repository is gone, if its own has that one's head.
    """
    journal, sources = workspace.journal, _sources(workspace.config)
    own = digest(list(map(str, sources)))
    if journal.get("sources", own):
        return own
    for other in journal.keys("sources") if not journal.keys(f"tick {own}") else ():
        if _was_moved(workspace, other, sources):
            for kind in ("tick", "suite", "mute"):
                journal.rename(f"{kind} {other}", f"{kind} {own}")
            journal.put("success", own, journal.get("success", other))
            journal.forget("sources", other)
            break
    journal.put("sources", own, sources)
    return own


def _was_moved(workspace: Workspace, other: str, sources: list[tuple[str | None, str | None]]) -> bool:
    journal, environments = workspace.journal, workspace.config.environments
    old = [tuple(source) for source in journal.get("sources", other)]
    gone = [place or "" for place, branch in old if (place, branch) not in sources]
    if sorted(str(branch) for _, branch in old) != sorted(str(branch) for _, branch in sources):
        return False
    if not all(Path(place).is_absolute() and not Path(place).exists() for place in gone):
        return False
    for tick in journal.records(f"tick {other}", TickLog, 1).values():
        for name, head in tick.heads.items():
            repo = environments[name].repo if name in environments else None
            with suppress(UsageError):
                if repo and not is_url(repo) and Repository(repo, workspace.home).find(head):
                    return True
    return False
