"""Find a reading of a report, and a release, on which the reporter's symptom shows."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from packaging.version import Version

from wheelhound._core.model import Outcome
from wheelhound.workflows.triage import evidence, recognition
from wheelhound.workflows.triage.reading import Report, rewrites
from wheelhound.workflows.triage.reading.scripts import Reproducer
from wheelhound.workflows.triage.repairs import repairs
from wheelhound.workflows.triage.symptoms import (
    LACKS,
    Departs,
    Fails,
    Passes,
    Symptom,
    count,
    lacks_the_api,
    spelling,
)
from wheelhound.workflows.triage.trials import Release, Trials

_MOST_READINGS = 24
_MOST_STEPS_BACK = 7


@dataclass(frozen=True)
class Start:
    """A release to try, and why: `reported`, `nearest` to that, `hinted` at, `dated`, `newest` or `older`."""

    release: Release
    role: str

    @property
    def is_theirs(self) -> bool:
        """Whether it is the reporter's release, or as near as can be had."""
        return self.role in ("reported", "nearest", "hinted")


@dataclass(frozen=True)
class Reproduced:
    start: Start
    reading: Reproducer
    symptom: Symptom
    needs_witness: bool = False  # one run says too little, so some release must be free of it


def strides(releases: list[Release]) -> list[Release]:
    """Return the last of these, and ever earlier ones down to the first."""
    backs = [2**power for power in range(len(releases).bit_length())]
    return [releases[-back] for back in dict.fromkeys([*backs, len(releases)]) if releases]


def lacks_something(outcome: Outcome) -> bool:
    """Tell whether the script failed for want of a name, a module or a file."""
    failure = outcome.failure
    return bool(
        failure and failure.name in LACKS and (not failure.frames or failure.name == "FileNotFoundError")
    )


def _needs_setuptools(outcome: Outcome) -> bool:
    failure = outcome.failure
    return bool(failure and failure.on_import and failure.frames and "'pkg_resources'" in failure.message)


def _gets_to_the_package(outcome: Outcome) -> bool:
    """Tell whether a release ran the script to its end, or failed in something that it does have."""
    failure = outcome.failure
    if not failure:
        return outcome.status == "pass"
    return not (
        failure.on_import or lacks_something(outcome) or (lacks_the_api(failure) and not failure.frames)
    )


class Search:
    """Used once. `tried` gathers what each reading did on each start."""

    def __init__(self, trials: Trials, report: Report, written: datetime | None) -> None:
        self._trials, self._report, self._written = trials, report, written
        self.tried: list[tuple[Start, dict[str, tuple[Reproducer, Outcome]]]] = []
        self._readings = {reading.code: reading for reading in report.readings}
        self._useless: set[str] = set()

    def claimed_good(self, beside: Release) -> Release | None:
        """Return the release that the reporter calls good, if this Python has it."""
        meant = self._trials.meant_by(self._report.good or "")
        releases = self._trials.releases(beside.environment)
        return next(
            (r for version in meant for r in releases if r.version == version != beside.version), None
        )

    def _starts(self) -> Iterator[Start]:
        trials, report = self._trials, self._report
        good = trials.meant_by(report.good or "")
        claimed = trials.meant_by(report.bad or "")
        hinted = [v for hint in report.hints for v in trials.meant_by(hint)[:1] if v not in good]
        for version in claimed or [*hinted[:2], *good[:1]]:
            role = "hinted"
            if claimed:
                is_plain = re.fullmatch(r"[\d.]+", report.bad or "")
                role = "reported" if is_plain or version == Version(report.bad or "") else "nearest"
            yield from (Start(release, role) for release in self._on_pythons(version))
        if not any(self._has_run(role) for role in ("reported", "nearest")):
            yield from (Start(release, "nearest") for release in trials.around(report.bad or ""))
        if self._written and not self._has_run("reported"):
            yield from (Start(release, "dated") for release in trials.releases(until=self._written)[-1:])
        newest, *older = strides(trials.releases())
        yield Start(newest, "newest")
        if not self._has_run("reported"):
            yield from (Start(release, "older") for release in older[:_MOST_STEPS_BACK])
            yield from self._toward_the_edge()
            if report.error or any(evidence.quoted_values(report, r, True) for r in report.readings):
                yield from self._in_the_gaps()
                yield from self._before_this_python()

    def _on_pythons(self, version: Version) -> Iterator[Release]:
        """Yield a release on each Python worth trying. An old one may fail only because the Python is too new."""
        yield from self._beside_the_good_one(version)
        yield from self._trials.on_pythons(version, self._report.environment.get("python"))
        tries = [(start, o) for start, runs in self.tried for _, o in runs.values()]
        tries = [(start, o) for start, o in tries if start.release.version == version]
        if any(o.failure and o.failure.frames for _, o in tries) and all(
            o.status != "pass" for _, o in tries
        ):
            yield from self._trials.in_its_day(tries[0][0].release)

    def _beside_the_good_one(self, version: Version) -> Iterator[Release]:
        """Yield a release on an older Python, if it takes that to run the one that the reporter calls good."""
        trials = self._trials
        for meant in trials.meant_by(self._report.good or "")[:1]:
            for good in trials.on_pythons(meant, None) if meant < version else ():
                if good.environment != trials.environment:
                    yield from trials.beside(good, version)
                elif (failure := trials.run(good, self._report.readings[0]).failure) and failure.on_import:
                    for older in trials.in_its_day(good) if failure.frames else ():
                        yield from trials.beside(older, version)

    def _toward_the_edge(self) -> Iterator[Start]:
        """Yield releases between the oldest that runs the code and the next that fails. New features have bugs."""
        releases = self._trials.releases()
        for _ in range(len(releases).bit_length()):
            passes = self._places(releases, lambda outcome: outcome.status == "pass")
            high = min((at for at in passes if passes[at]), default=0)
            low = max((at for at in passes if at < high), default=high)
            if high - low > 1:
                yield Start(releases[(low + high) // 2], "older")

    def _in_the_gaps(self) -> Iterator[Start]:
        """Yield the middle of the widest stretch of releases that was stepped over. Many bugs live for a few."""
        releases = self._trials.releases()
        for _ in range(_MOST_STEPS_BACK):
            runs = self._places(releases, _gets_to_the_package)
            gaps = [(high - low, low) for low, high in pairwise(sorted(runs)) if runs[high]]
            width, low = max(gaps, default=(0, 0))
            if width > 1:
                yield Start(releases[low + width // 2], "older")

    def _before_this_python(self) -> Iterator[Start]:
        """Yield ever older releases, on the oldest Python, from where the default one has none that runs."""
        releases = self._trials.releases()
        runs = self._places(releases, lambda outcome: outcome.status == "pass")
        if not any(runs.values()):
            runs = self._places(releases, _gets_to_the_package)
        oldest = min((at for at in runs if runs[at]), default=None)
        if oldest is not None:
            older = [r for r in self._trials.on_oldest_python() if r.version < releases[oldest].version]
            for release in strides(older)[:_MOST_STEPS_BACK]:
                yield Start(release, "older")
                if not any(_gets_to_the_package(outcome) for _, outcome in self.tried[-1][1].values()):
                    return

    def _places(self, releases: list[Release], does: Callable[[Outcome], bool]) -> dict[int, bool]:
        """Return, by their places, whether those that were tried did this with any reading."""
        place = {release.build.ref: number for number, release in enumerate(releases)}
        return {
            place[start.release.build.ref]: any(does(outcome) for _, outcome in runs.values())
            for start, runs in self.tried
            if start.release.build.ref in place
        }

    def _has_run(self, role: str) -> bool:
        outcomes = (o for start, runs in self.tried if start.role == role for _, o in runs.values())
        return any(o.status == "pass" or (o.failure and not o.failure.on_import) for o in outcomes)

    def candidates(self) -> Iterator[Reproduced]:
        """Yield each run that shows a symptom. One that `needs_witness` may turn out to show none."""
        seen, given = set(), []
        for start in self._starts():
            key = start.release.version, start.release.environment.python
            if key not in seen:
                seen.add(key)
                found = self._on(start)
                if any(_needs_setuptools(outcome) for _, outcome in self.tried[-1][1].values()):
                    self.tried.pop()
                    found = self._on(Start(start.release.with_setuptools(), start.role))
                if found and (found.reading, found.symptom) not in given:
                    given.append((found.reading, found.symptom))
                    yield found
            if self._useless >= self._readings.keys():
                break

    def _on(self, start: Start) -> Reproduced | None:
        runs: dict[str, tuple[Reproducer, Outcome]] = {}
        self.tried.append((start, runs))
        while waiting := [
            r for code, r in self._readings.items() if code not in runs and code not in self._useless
        ]:
            reading = waiting[0]
            outcome = self._trials.run(start.release, reading)
            runs[reading.code] = reading, outcome
            if found := self._by_failure(start, reading, outcome):
                return found
            if outcome.status == "untestable" or _needs_setuptools(outcome):
                return None
            if self._lacks_everywhere(reading, outcome):
                self._useless.add(reading.code)
            for other in filter(None, repairs(self._trials, start.release, self._report, reading, outcome)):
                if len(self._readings) < _MOST_READINGS:
                    self._readings.setdefault(other.code, other)
        return self._by_output(start, list(runs.values()))

    def _lacks_everywhere(self, reading: Reproducer, outcome: Outcome) -> bool:
        """Tell whether the script lacks something that no release would give it."""
        has_run = any(
            r is reading and not lacks_something(o) for _, runs in self.tried for r, o in runs.values()
        )
        failure = outcome.failure
        return bool(failure and failure.name != "ImportError" and lacks_something(outcome) and not has_run)

    def _by_failure(self, start: Start, reading: Reproducer, outcome: Outcome) -> Reproduced | None:
        report = self._report
        if report.error and report.error[0] == "crash":
            outcome = self._trials.run_until_it_fails(start.release, reading)
        if (
            not (failure := outcome.failure) or not reading.imports
        ):  # without the package, it is only a contrast
            return None
        if evidence.is_own_check(failure, report, reading):
            return Reproduced(start, reading, Fails(failure=failure), needs_witness=reading.is_supplied)
        if not start.is_theirs and self._is_as_they_saw():
            return None  # their release does what they saw without this error, so they may be wishing for it
        line = evidence.failing_line(outcome)
        is_quoted = evidence.is_reported(failure, report, reading)
        is_only_named = report.error and not report.error[1]
        if is_only_named and not (start.is_theirs or _gets_to_the_package(outcome)):
            return None  # any release that is too old for the code raises a TypeError or an AttributeError
        is_called_bad = start.is_theirs and start.release.version not in self._trials.meant_by(
            report.good or ""
        )
        if not (is_quoted or (is_called_bad and evidence.is_announced(failure, line, report, reading))):
            return None
        shorter = rewrites.up_to(reading, line) if line and is_quoted and not reading.is_supplied else reading
        symptom = Fails(failure=failure)
        is_enough = symptom.shows(self._trials.run(start.release, shorter)) == "bug"
        return Reproduced(start, shorter if is_enough else reading, symptom, needs_witness=not is_quoted)

    def _is_as_they_saw(self) -> bool:
        """Tell whether the reported release ran to the end, and printed values that the reporter saw."""
        runs = (run for start, runs in self.tried if start.role == "reported" for run in runs.values())
        return any(
            outcome.status == "pass" and count(value, outcome.printed or "")
            for reading, outcome in runs
            for group in evidence.quoted_values(self._report, reading, False)
            for value in group
        )

    def _by_output(self, start: Start, runs: list[tuple[Reproducer, Outcome]]) -> Reproduced | None:
        report, is_theirs = self._report, start.is_theirs
        # Where the reported version gives other values, those that another release gives may be the right ones.
        has_message = report.error and report.error[1]  # a type alone may be only mentioned
        if has_message or (not is_theirs and self._has_run("reported")):
            return None
        passing = [
            (r, outcome.printed or "") for r, outcome in runs if outcome.status == "pass" and r.imports
        ]
        # A part of the code may be only the contrast, whose values are right.
        most = max((len(reading.shown) for reading, _ in passing), default=0)
        passing = [(reading, printed) for reading, printed in passing if len(reading.shown) == most]
        if passing and evidence.passes_wrongly(report, passing[0][0]):
            return Reproduced(start, passing[0][0], Passes())
        found = self._by_value(start, passing)
        if not found and is_theirs and not (report.error or report.is_good_a_guess):
            found = self._by_claim(start, runs)
        return found or self._by_lack(start, passing)

    def _by_value(self, start: Start, passing: list[tuple[Reproducer, str]]) -> Reproduced | None:
        report = self._report
        # What a session shows on its way to an error or a crash is mostly right.
        for reading, printed in passing:
            is_then = (
                start.is_theirs or start.role == "dated" or evidence.is_told_by_comments(report, printed)
            )
            if prints := evidence.wrong_values(report, reading, printed, with_comments=is_then):
                is_telling = not report.error and evidence.is_telling(prints, report, reading)
                is_weak = reading.is_probe and not any(map(recognition.is_distinct, prints.wrong))
                return Reproduced(start, reading, prints, needs_witness=is_weak or not is_telling)
        for reading, printed in passing if not report.error else ():
            if prints := recognition.recognised(report, reading, printed, ("actual",)):
                is_telling = any(map(recognition.is_distinct, prints.wrong)) and evidence.is_telling(
                    prints, report, reading
                )
                return Reproduced(start, reading, prints, needs_witness=not is_telling)
            # Whatever their own release prints, they saw.
            if start.role == "reported" and (
                prints := recognition.recognised(report, reading, printed, ("actual", "unsaid"))
            ):
                return Reproduced(start, reading, prints, needs_witness=True)
        return None

    def _by_lack(self, start: Start, passing: list[tuple[Reproducer, str]]) -> Reproduced | None:
        if not passing:
            return None
        # The value that they expected may be one that the script drops.
        reading, printed = max(
            [passing[0], *(run for run in passing if run[0].is_probe)][:2], key=lambda run: len(run[1])
        )
        expected = (
            recognition.wished_values(self._report, reading) if start.is_theirs else self._report.expected
        )
        prints = evidence.lacking(self._report, reading, printed, expected)
        return Reproduced(start, reading, prints, needs_witness=True) if prints else None

    def _by_claim(self, start: Start, runs: list[tuple[Reproducer, Outcome]]) -> Reproduced | None:
        """With no error and no value to go by, the reporter may still have said which release is right."""
        good, trials = self.claimed_good(start.release), self._trials
        if not good:
            return None
        prints = any(outcome.printed for reading, outcome in runs if not reading.is_probe)
        for reading, outcome in runs:
            if reading.is_probe and prints:
                continue  # what the reporter did not look at may differ for other reasons
            if lacks_something(outcome) or evidence.has_pasted_output(self._report, reading, outcome):
                continue
            first = trials.run(good, reading)
            if first.status != "pass" or not reading.imports:
                continue
            if outcome.failure and not outcome.failure.on_import:
                return Reproduced(start, reading, Fails(failure=outcome.failure))
            right, wrong = spelling(first.printed or ""), spelling(outcome.printed or "")
            if outcome.status == "pass" and right != wrong and self.is_steady(good, reading):
                is_steady = self.is_steady(start.release, reading)
                return Reproduced(start, reading, Departs(good=right, bad=wrong if is_steady else None))
        return None

    def is_steady(self, release: Release, reading: Reproducer) -> bool:
        """Tell whether a second run prints the same."""
        first, second = (self._trials.run(release, reading, again) for again in (False, True))
        return spelling(first.printed or "") == spelling(second.printed or "")
