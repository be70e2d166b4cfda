"""Coordinates for the SVG plots."""

import math
from dataclasses import dataclass, field

from wheelhound._core.results import Trial

_SIZE = 520, 220


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    kind: str
    title: str


@dataclass
class Plot:
    ends: tuple[str, str]
    width: int
    height: int
    dots: list[Dot] = field(default_factory=list)
    ticks: list[tuple[float, str]] = field(default_factory=list)
    path: str = ""
    limit: float | None = None
    left: int = 58
    radius: float = 4.5

    def x(self, share: float) -> float:
        return round(self.left + 12 + share * (self.width - self.left - 28), 1)

    def y(self, share: float) -> float:
        return round(16 + share * (self.height - 50), 1)


def _kind(trial: Trial) -> str:
    return "fail" if trial.failed else "pass" if trial.passed else "skip"


def _frame(trials: list[Trial], size: tuple[int, int] = _SIZE) -> tuple[Plot, list[float]]:
    first, last = (pick(trials, key=lambda trial: trial.position) for pick in (min, max))
    plot = Plot((first.build, last.build), *size, radius=4.5 if len(trials) * 13 < size[0] else 2.5)
    return plot, [
        plot.x((t.position - first.position) / max(last.position - first.position, 1)) for t in trials
    ]


def search_plot(trials: list[Trial]) -> Plot | None:
    trials = [trial for trial in trials if trial.environment == trials[0].environment]
    if not trials:
        return None
    plot, xs = _frame(trials)
    for order, (trial, x) in enumerate(zip(trials, xs, strict=True)):
        plot.dots.append(Dot(x, plot.y(order / max(len(trials) - 1, 1)), _kind(trial), trial.build))
    plot.path = " ".join(f"{dot.x},{dot.y}" for dot in plot.dots)
    plot.ticks = [(plot.y(0), "1"), (plot.y(1), str(len(trials)))]
    return plot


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
            plot.dots.append(Dot(x, y(trial.error), _kind(trial), f"{trial.build}: {trial.error:.4g}"))
        elif trial.passed:
            plot.dots.append(Dot(x, y(below), "pass unprinted", trial.build))
    if len({trial.position for trial in trials}) == len(trials):
        plot.path = " ".join(f"{dot.x},{dot.y}" for dot in sorted(plot.dots, key=lambda dot: dot.x))
    for number in (*([limit] if limit else []), min(numbers), max(numbers)):
        if all(abs(y(number) - taken) > 11 for taken, _ in plot.ticks):
            plot.ticks.append((y(number), f"{number:.3g}"))
    plot.limit = y(limit) if limit else None
    return plot
