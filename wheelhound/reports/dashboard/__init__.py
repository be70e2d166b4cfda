"""The static site that each tick rewrites."""

import base64
import hashlib
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from statistics import median

from wheelhound._core.home import mark_as_output, write_whole
from wheelhound.reports import bisection
from wheelhound.reports.dashboard import grid, status
from wheelhound.reports.dashboard.watched import Watched, minute
from wheelhound.reports.issues import issue_text, issue_title
from wheelhound.reports.render import as_page, render
from wheelhound.reports.words import Words

__all__ = ["SHOWN_TICKS", "Watched", "write"]
SHOWN_TICKS = 90
# When ticks stop, nobody rewrites the page. So the page itself must look at the clock.
_SCRIPT = (
    "const late = document.getElementById('overdue');"
    "function look() { late.hidden &&= Date.now() < Date.parse(late.dataset.due); }"
    "look(); setInterval(look, 60000);"
)
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()


def _due(watched: Watched) -> datetime:
    """Return the time by which the next tick should have succeeded."""
    starts = [datetime.fromisoformat(tick.at) for tick in watched.ticks]
    last = datetime.fromisoformat(watched.last_success) if watched.last_success else starts[0]
    gaps = [(later - earlier).total_seconds() for earlier, later in pairwise(starts)]
    # One tick may be missed. Until a rhythm shows, it is taken for a nightly one.
    usual = median(gaps[-10:]) if len(gaps) >= 3 else 86400
    return last + timedelta(seconds=watched.overdue or max(2 * usual, 3600))


def write(folder: Path, watched: Watched, t: Words) -> None:
    mark_as_output(folder)
    for filing in watched.filings:
        path = folder / "findings" / f"{filing.id}.html"
        if not (filing.is_done and path.exists()):
            write_whole(
                path,
                bisection.html(filing.result, t, has_logs=False)
                if filing.finding
                else as_page(*issue_text(filing, t), t),
            )
    due, unfiled = _due(watched), status.unfiled(watched)
    page = render(
        "dashboard.html",
        t,
        watched=watched,
        minute=minute,
        title_of=lambda filing: issue_title(filing, t),
        due=due.isoformat(),
        is_overdue=due < datetime.now(UTC),
        script=_SCRIPT,
        script_hash=_SCRIPT_HASH,
        broken=status.broken(watched),
        unfiled=[red for red in unfiled if red.reason != "never_run"],
        never_run=[red for red in unfiled if red.reason == "never_run"],
        flaky=status.flaky(watched),
        closed=[filing for filing in reversed(watched.filings) if not filing.is_open and filing.number],
        grids=[each for suite in watched.suites if (each := grid.of(suite, watched, t))],
    )
    write_whole(folder / "index.html", page)
