"""What people do by hand to a watch's filings: `mark`, and `report --post`."""

from wheelhound._core.errors import UsageError
from wheelhound._core.journal import now
from wheelhound._core.results import Event, Result
from wheelhound.runners.workspace import Workspace
from wheelhound.workflows.watch.causes import cause_of
from wheelhound.workflows.watch.moving import identity
from wheelhound.workflows.watch.tick import lock_name, open_filings


def retract(workspace: Workspace, number: int, intended: bool = False) -> None:
    """Withdraw the finding of this issue: as wrong, or because the change was `intended`."""
    with workspace.home.lock(lock_name(workspace.config)):
        filings, _ = open_filings(workspace)
        filed = {filing.number: filing for filing in filings.all.values() if filing.number}
        if number not in filed:
            raise UsageError(
                f"Wheelhound filed no issue {number}. It filed: {', '.join(map(str, filed)) or 'none'}."
            )
        filings.retract(filed[number], intended)


def set_muted(workspace: Workspace, pattern: str, muted: bool) -> None:
    journal, kind = workspace.journal, f"mute {identity(workspace)}"
    if muted:
        journal.put(kind, pattern, now())
    elif journal.get(kind, pattern) is None:
        raise UsageError(f"{pattern} is not muted. Muted: {', '.join(journal.keys(kind)) or 'nothing'}.")
    else:
        journal.forget(kind, pattern)


def post(workspace: Workspace, result: Result) -> list[Event]:
    """File the regressions of a saved bisection, as `watch` would."""
    with workspace.home.lock(lock_name(workspace.config)):
        (filings, poster), events = open_filings(workspace), list[Event]()
        mended = {cause for filing in filings.all.values() if filing.closed for cause in filing.causes}
        for finding in result.findings:
            if finding.kind == "regression" and cause_of(finding) not in mended:
                filings.add(finding, result, (result.bad or finding.after).ref)
        filings.commit()
        if workspace.dry_run:
            return poster.planned()
        for filing in list(filings.all.values()):
            poster.post(filing, events)
        return events
