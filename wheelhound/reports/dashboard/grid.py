"""One suite's tests by environment and tick, and the plots of their numbers."""

import math
from dataclasses import dataclass, replace
from itertools import groupby

from wheelhound._core.results import Trial
from wheelhound._core.watching import suite_key
from wheelhound.reports.dashboard.watched import Watched, link, minute
from wheelhound.reports.plots import Plot, error_plot
from wheelhound.reports.words import Words

_MOST_EVENTFUL = 60  # rows with a cell for each tick; the others have one for each stretch
_MOST_PLOTS = 8
_PLOT_SIZE = 340, 130


@dataclass(frozen=True)
class Cell:
    status: str  # under [statuses] in the templates
    ticks: int
    label: str
    link: str | None


@dataclass(frozen=True)
class Strip:
    """One test in one environment. `now` words its last cell, unless that is a plain pass."""

    cells: list[Cell]
    now: str


@dataclass(frozen=True)
class Grid:
    suite: str
    columns: list[tuple[str, str, str, str]]  # an environment, its newest build, and the first and last day
    eventful: list[tuple[str, list[Strip]]]
    others: list[tuple[str, list[Strip]]]
    quiet: int  # of the others, those that always passed
    plots: list[tuple[str, list[Plot | None]]]


class _Column:
    def __init__(self, environment: str, suite: str, watched: Watched, t: Words) -> None:
        key, self.environment, self._watched, self._t = suite_key(environment, suite), environment, watched, t
        self.tests, self._numbers = watched.states[key].tests, [tick.number for tick in watched.ticks]
        self.shots = [tick.suites.get(key) for tick in watched.ticks]
        self._days = [tick.at[:10] for tick in watched.ticks]
        self.labels = [
            f"{minute(tick.at)} · {shot.build.name}" if shot else minute(tick.at)
            for tick, shot in zip(watched.ticks, self.shots, strict=True)
        ]

    def _seen(self, test: str, at: int) -> tuple[str, str, str]:
        """Return a test's status in a tick, its message, and its filing."""
        shot = self.shots[at]
        if not shot or test not in self.tests or self._numbers[at] < self.tests[test].since:
            return "absent", "", ""
        filing = shot.filings.get(test, "")
        return shot.others.get(test, "slow" if filing else "pass"), shot.messages.get(test, ""), filing

    def _number(self, test: str, at: int) -> str:
        shot = self.shots[at]
        return f"{shot.errors[test][0]:.4g}" if shot and test in shot.errors else ""

    def strip(self, test: str, by_tick: bool) -> Strip:
        seen = [self._seen(test, at) for at in range(len(self.shots))]
        for at in reversed(range(len(seen) - 1)):  # a failure may have been filed a tick later
            if seen[at][0] == "fail" and not seen[at][2] and seen[at][:2] == seen[at + 1][:2]:
                seen[at] = seen[at + 1]
        cells, now = [], ""
        for (status, message, filed), group in groupby(range(len(seen)), seen.__getitem__):
            stretch, filing = list(group), self._watched.by_id.get(filed)
            word = self._t(f"statuses.{status}")
            for part in [[at] for at in stretch] if by_tick else [stretch]:
                when = " → ".join(dict.fromkeys((self.labels[part[0]], self.labels[part[-1]])))
                label = " · ".join(filter(None, (when, word, message or self._number(test, part[-1]))))
                cells.append(Cell(status, len(part), label, link(filing) if filing else None))
            if status != "absent":
                now = "" if status == "pass" else message or word
        return Strip(cells, now)

    def heading(self) -> tuple[str, str, str, str]:
        newest = next((shot.build.name for shot in reversed(self.shots) if shot), "")
        return self.environment, newest, self._days[0], self._days[-1]

    def plot(self, test: str) -> Plot | None:
        trials = []
        for at, shot in enumerate(self.shots):
            if shot and (status := self._seen(test, at)[0]) != "absent":
                error, tolerance = shot.errors.get(test, (None, None))
                trials.append(
                    Trial(
                        build=self.labels[at],
                        position=at,
                        environment=self.environment,
                        passed=status == "pass",
                        failed=status in ("fail", "slow"),
                        error=error,
                        tolerance=tolerance,
                    )
                )
        plot = error_plot(trials, _PLOT_SIZE)
        return plot and replace(plot, ends=(self._days[trials[0].position], self._days[trials[-1].position]))


def of(suite: str, watched: Watched, t: Words) -> Grid | None:
    """Return the grid of a suite, if it has been run."""
    columns = [_Column(name, suite, watched, t) for each, name, _ in watched.places() if each == suite]
    if not columns:
        return None
    tests = list(dict.fromkeys(test for column in columns for test in column.tests))
    last_red, closeness = dict[str, int](), dict[str, float]()
    for at, shot in sorted(
        ((at, s) for c in columns for at, s in enumerate(c.shots) if s), key=lambda pair: pair[0]
    ):
        red = (test for test, status in shot.others.items() if status != "untestable")
        last_red |= dict.fromkeys([*red, *shot.filings], at)
        for test, (error, tolerance) in shot.errors.items():
            closeness[test] = error / (tolerance or math.inf)
    eventful = sorted((test for test in tests if test in last_red), key=lambda test: -last_red[test])
    others = eventful[_MOST_EVENTFUL:] + [test for test in tests if test not in last_red]
    if len(tests) <= _MOST_EVENTFUL:
        eventful, others = eventful + others, []
    plotted = sorted(
        (test for test in tests if test in closeness),
        key=lambda test: (-last_red.get(test, -1), -closeness[test]),
    )
    return Grid(
        suite=suite,
        columns=[column.heading() for column in columns],
        eventful=[
            (test, [c.strip(test, by_tick=True) for c in columns]) for test in eventful[:_MOST_EVENTFUL]
        ],
        others=[(test, [c.strip(test, by_tick=False) for c in columns]) for test in others],
        quiet=sum(test not in last_red for test in others),
        plots=[(test, [column.plot(test) for column in columns]) for test in plotted[:_MOST_PLOTS]],
    )
