"""The top of the dashboard: what is broken now."""

from dataclasses import dataclass, field

from wheelhound._core.watching import Filing, SuiteState, TickLog, suite_key
from wheelhound.reports.dashboard.watched import Watched, link


@dataclass(frozen=True)
class Broken:
    """An open issue."""

    filing: Filing
    since: str | None
    failing: list[int]  # its tests in each environment


@dataclass(frozen=True)
class Red:
    """A test that does not pass, or does not do so steadily, and has no open issue."""

    suite: str
    test: str
    reason: str  # under [unfiled] in the templates
    since: str = ""
    build: str = ""
    message: str = ""
    link: str | None = None
    environments: list[str] = field(default_factory=list)


def broken(watched: Watched) -> list[Broken]:
    """Return the open issues, newest first."""
    rows = []
    for filing in watched.filings:
        if filing.is_open:
            failing = [
                sum(key.startswith(f"{name} / ") for key in filing.failing) for name in watched.environments
            ]
            rows.append(Broken(filing, filing.since or filing.attempted_at, failing))
    return sorted(rows, key=lambda row: row.since or "", reverse=True)


def _reason(filing: Filing | None, state: SuiteState, test: str, status: str) -> str | None:
    known = state.tests[test]
    if known.unfiled and known.unfiled not in ("older", "not_run"):
        return known.unfiled
    if status == "untestable" and not (known.good or filing):
        return "never_run"
    if filing and filing.is_open:
        return None if filing.number else "unposted"
    if filing:
        withdrawn = "intended" if filing.intended else "wrong"
        return withdrawn if filing.wrong else "left_alone"
    return {"pass": None, "untestable": "not_run", "fault": "fault"}.get(status, known.unfiled or "pending")


def _red_since(ticks: list[TickLog], key: str, test: str) -> TickLog:
    """Return the first of the latest ticks in which a test did what it does now."""
    first, now = ticks[-1], ticks[-1].suites[key].others.get(test)
    for tick in reversed(ticks if now else []):
        if tick.suites[key].others.get(test) != now:
            break
        first = tick
    return first


def unfiled(watched: Watched) -> list[Red]:
    """Return the red tests that no open issue explains. Those that were always so come last."""
    rows: dict[tuple[str, str, str], Red] = {}
    for suite, environment, state in watched.places():
        key = suite_key(environment, suite)
        ticks = [tick for tick in watched.ticks if key in tick.suites]
        for test in state.tests if ticks else ():
            shot = ticks[-1].suites[key]
            filing = watched.by_id.get(shot.filings.get(test, ""))
            if reason := _reason(filing, state, test, shot.others.get(test, "pass")):
                first = _red_since(ticks, key, test)
                facts = first.at, first.suites[key].build.name, shot.messages.get(test, "")
                row = Red(suite, test, reason, *facts, link(filing) if filing else None)
                rows.setdefault((suite, test, reason), row).environments.append(environment)
    return sorted(rows.values(), key=lambda row: (row.reason == "not_run", row.reason == "older"))


def flaky(watched: Watched) -> list[Red]:
    rows: dict[tuple[str, str], Red] = {}
    for suite, environment, state in watched.places():
        for test, known in state.tests.items():
            if known.flaky:
                row = Red(suite, test, "flaky", message=known.flake.message if known.flake else "")
                rows.setdefault((suite, test), row).environments.append(environment)
    return list(rows.values())
