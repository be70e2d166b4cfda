"""The static site that each tick rewrites."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from wheelhound._core.home import mark_as_output, write_whole
from wheelhound._core.results import Trial
from wheelhound._core.watching import Filing, SuiteState, TickLog
from wheelhound.reports import bisection
from wheelhound.reports.issues import issue_text
from wheelhound.reports.plots import Plot, error_plot
from wheelhound.reports.render import as_page, render
from wheelhound.reports.words import Words

SHOWN_TICKS = 90
_MOST_PLOTS = 8
Row = tuple[str, list[tuple[str, int, str]]]  # a test, and its stretches: status, ticks, label


@dataclass(frozen=True)
class Grid:
    name: str
    ends: tuple[str, str]
    eventful: list[Row]
    quiet: list[Row]
    plots: list[tuple[str, Plot | None]]


def _grid(name: str, state: SuiteState, ticks: list[TickLog]) -> Grid:
    ticks = [tick for tick in ticks if name in tick.suites]
    shots = [tick.suites[name] for tick in ticks]
    labels = [f"{shot.build.name}, {tick.at[:10]}" for tick, shot in zip(ticks, shots, strict=True)]

    def row(test: str) -> Row:
        def status(i: int) -> str:
            return (
                "absent" if ticks[i].number < state.tests[test].since else shots[i].others.get(test, "pass")
            )

        stretches = [(kind, list(group)) for kind, group in groupby(range(len(ticks)), status)]
        return test, [
            (kind, len(at), f"{kind}: {labels[at[0]]} → {labels[at[-1]]}") for kind, at in stretches
        ]

    def plot(test: str) -> Plot | None:
        trials = []
        for i, shot in enumerate(shots):
            error, tolerance = shot.errors.get(test, (None, None))
            failed = shot.others.get(test) == "fail"
            numbers = {"passed": not failed, "failed": failed, "error": error, "tolerance": tolerance}
            trials.append(
                Trial.model_validate({"build": labels[i], "position": i, "environment": name} | numbers)
            )
        return error_plot(trials)

    last_failed = {
        test: i for i, shot in enumerate(shots) for test, kind in shot.others.items() if kind == "fail"
    }
    eventful = sorted(last_failed.keys() & state.tests.keys(), key=lambda test: (-last_failed[test], test))
    errors = {test: pair for shot in shots for test, pair in shot.errors.items()}  # the latest of each
    closest = sorted(errors, key=lambda test: -errors[test][0] / (errors[test][1] or float("inf")))[
        :_MOST_PLOTS
    ]
    quiet = [row(test) for test in state.tests if test not in last_failed]
    return Grid(
        name, (labels[0], labels[-1]), list(map(row, eventful)), quiet, [(t, plot(t)) for t in closest]
    )


def write(
    folder: Path,
    title: str,
    ticks: list[TickLog],
    last_success: str | None,
    states: dict[str, SuiteState],
    filings: list[Filing],
    t: Words,
) -> None:
    mark_as_output(folder)
    listed = []
    for filing in reversed(filings):
        name, body = issue_text(filing, t)
        page = as_page(name, body, t) if filing.kind == "drift" else bisection.html(filing.result, t)
        write_whole(folder / "findings" / f"{filing.id}.html", page)
        listed.append((filing, name))
    page = render(
        "dashboard.html",
        t,
        title=title,
        latest=ticks[-1],
        last_success=last_success,
        open=[pair for pair in listed if pair[0].is_open],
        closed=[pair for pair in listed if not pair[0].is_open],
        flaky=[
            (name, test) for name, state in states.items() for test, each in state.tests.items() if each.flaky
        ],
        grids=[
            _grid(name, state, ticks)
            for name, state in states.items()
            if any(name in k.suites for k in ticks)
        ],
    )
    write_whole(folder / "index.html", page)
