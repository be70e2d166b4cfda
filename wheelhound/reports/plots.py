"""Coordinates for the SVG plots."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

from wheelhound._core.results import Trial

_SIZE = 520, 220
_LINE, _NAME_WIDTH = 13, 90


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    kind: str
    title: str
    log: str = ""


@dataclass
class Plot:
    ends: tuple[str, str]
    width: int
    height: int
    dots: list[Dot] = field(default_factory=list)
    ticks: list[tuple[float, str]] = field(default_factory=list)
    builds: list[tuple[float, str]] = field(default_factory=list)  # along the bottom, in the place of `ends`
    path: str = ""
    limit: float | None = None
    left: int = 58
    radius: float = 4.5

    def x(self, share: float) -> float:
        return round(self.left + 12 + share * (self.width - self.left - 28), 1)

    def y(self, share: float) -> float:
        return round(16 + share * (self.height - 50), 1)


def kind_of(trial: Trial) -> str:
    return "fail" if trial.failed else "pass" if trial.passed else "skip"


def _frame(trials: list[Trial], size: tuple[int, int], left: int = 58) -> tuple[Plot, list[float]]:
    first, last = (pick(trials, key=lambda trial: trial.position) for pick in (min, max))
    plot = Plot(
        (first.build, last.build), *size, left=left, radius=4.5 if len(trials) * 13 < size[0] else 2.5
    )
    return plot, [
        plot.x((t.position - first.position) / max(last.position - first.position, 1)) for t in trials
    ]


def search_plot(trials: list[Trial]) -> Plot | None:
    """A row for each run, with its build's name, as far as there is room."""
    trials = [trial for trial in trials if trial.environment == trials[0].environment]
    if not trials:
        return None
    height = min(max(_SIZE[1], 50 + _LINE * len(trials)), 2 * _SIZE[1])
    plot, xs = _frame(trials, (_SIZE[0], height), left=_NAME_WIDTH)
    for order, (trial, x) in enumerate(zip(trials, xs, strict=True)):
        y = plot.y(order / max(len(trials) - 1, 1))
        plot.dots.append(Dot(x, y, kind_of(trial), trial.build, trial.log))
        if not plot.ticks or y - plot.ticks[-1][0] >= _LINE - 1:
            plot.ticks.append((y, _label(trial)))
    plot.path = " ".join(f"{dot.x},{dot.y}" for dot in plot.dots)
    return plot


def _label(trial: Trial) -> str:
    return trial.build if len(trial.build) <= 12 else f"…{trial.build[-11:]}"


def _named(trials: list[Trial], xs: list[float]) -> list[tuple[float, str]]:
    """Return the names that fit side by side, first those where the outcome changes."""
    rows = sorted(dict(zip(xs, trials, strict=True)).items())
    edges = [
        row for pair in pairwise(rows) if kind_of(pair[0][1]) != kind_of(pair[1][1]) for row in pair[::-1]
    ]
    names: list[tuple[float, str]] = []
    for x, trial in (*edges, *rows):
        if all(abs(x - taken) >= _LINE for taken, _ in names):
            names.append((x, _label(trial)))
    return names


def error_plot(trials: list[Trial], size: tuple[int, int] = _SIZE) -> Plot | None:
    """On a logarithmic scale when there is a tolerance: errors span many orders of magnitude."""
    if all(trial.error is None for trial in trials):
        return None
    plot, xs = _frame(trials, size)
    limit = next((trial.tolerance for trial in reversed(trials) if trial.tolerance), None)
    numbers = [trial.error for trial in trials if trial.error is not None] + ([limit] if limit else [])
    floor = min((number for number in numbers if number > 0), default=1) / 100
    # Many tests print their error only when they fail. A pass is then drawn hollow, below the tolerance.
    unprinted = any(trial.passed and trial.error is None for trial in trials)
    below = min(numbers) / 10 if limit else min(0, *numbers)
    span = [*numbers, below] if unprinted else numbers

    def scaled(number: float) -> float:
        return math.log10(max(number, floor)) if limit else number

    def y(number: float) -> float:
        low, high = scaled(min(span)), scaled(max(span))
        return plot.y((high - scaled(number)) / (high - low) if high > low else 0.5)

    for trial, x in zip(trials, xs, strict=True):
        if trial.error is not None:
            plot.dots.append(
                Dot(x, y(trial.error), kind_of(trial), f"{trial.build}: {trial.error:.4g}", trial.log)
            )
        elif trial.passed:
            plot.dots.append(Dot(x, y(below), "pass unprinted", trial.build, trial.log))
    plot.builds = _named(trials, xs)
    if len({trial.position for trial in trials}) == len(trials):
        plot.path = " ".join(f"{dot.x},{dot.y}" for dot in sorted(plot.dots, key=lambda dot: dot.x))
    for number in (*([limit] if limit else []), min(numbers), max(numbers)):
        if all(abs(y(number) - taken) > 11 for taken, _ in plot.ticks):
            plot.ticks.append((y(number), f"{number:.3g}"))
    plot.limit = y(limit) if limit else None
    return plot
