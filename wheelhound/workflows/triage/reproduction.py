"""Find a reading of a report, and a release, on which the reporter's symptom shows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby

from wheelhound._core.model import Outcome
from wheelhound.workflows.triage import failures, recognition, values
from wheelhound.workflows.triage.printouts import count, places, spelling, tokens
from wheelhound.workflows.triage.reading import Report, quotes, rewrites
from wheelhound.workflows.triage.reading.scripts import Reproducer
from wheelhound.workflows.triage.repairs import repairs
from wheelhound.workflows.triage.starts import Start, Starts, strides
from wheelhound.workflows.triage.symptoms import (
    Departs,
    Fails,
    NotFinite,
    Passes,
    Prints,
    Symptom,
    gets_to_the_package,
    lacks_something,
)
from wheelhound.workflows.triage.trials import Release, Trials

_MINDS_THE_ORDER = re.compile(r"(?i)\border|sort|shuffl|\b(not|un|ir) ?reproducible|determin|顺序")
_MOST_READINGS, _MOST_SERIES, _RUNS_FOR_ORDER = 24, 12, 3


@dataclass(frozen=True)
class Reproduced:
    start: Start
    reading: Reproducer
    symptom: Symptom
    needs_witness: bool = False  # one run says too little, so some release must be free of it


class Search:
    """Used once. `tried` gathers what each reading did on each start."""

    def __init__(self, trials: Trials, report: Report, written: datetime | None) -> None:
        self._trials, self._report, self._starts = trials, report, Starts(trials, report, written)
        self.tried = self._starts.tried
        self._readings = {reading.code: reading for reading in report.readings}
        self._useless: set[str] = set()

    def claimed_good(self, beside: Release) -> Release | None:
        """Return the release that the reporter calls good, if this Python has it."""
        meant = self._trials.meant_by(self._report.good or "")
        releases = self._trials.releases(beside.environment)
        return next(
            (r for version in meant for r in releases if r.version == version != beside.version), None
        )

    def _implied_good(self, bad: Release) -> Release | None:
        """Return the release before this one, if the reporter says that the bug began with it."""
        is_the_first = bad.version in self._trials.meant_by(self._report.bad or "")[:1]
        if not (self._report.began_with_bad and is_the_first):
            return None
        older = self._trials.older(bad)
        return older[-1] if older else None

    def candidates(self) -> Iterator[Reproduced]:
        """Yield each run that shows a symptom. One that `needs_witness` may turn out to show none."""
        seen, given = set(), []
        for start in self._starts:
            key = start.release.version, start.release.environment.python
            if key not in seen:
                seen.add(key)
                for found in self._on(start):
                    if (found.reading, found.symptom) not in given:
                        given.append((found.reading, found.symptom))
                        yield self._latest(found)
            if self._useless >= self._readings.keys():
                break

    def _latest(self, found: Reproduced) -> Reproduced:
        """Return it on a later series that was stepped over and has the symptom too, and is likelier theirs."""
        if found.start.role != "older":
            return found
        old, trials = found.start.release, self._trials
        series = groupby(trials.releases(), lambda release: release.version.release[:2])
        later = [first for _, (first, *_) in series if first.version > old.version]
        for release in later[::-1][:_MOST_SERIES]:
            if trials.has_time_to_spare() and trials.shows(release, found.reading, found.symptom) == "bug":
                return replace(found, start=Start(release, "older"))
        return found

    def _on(self, start: Start) -> Iterator[Reproduced]:
        yield from self._by_readings(start)
        for _, outcome in self.tried[-1][1].values():
            if supplied := self._trials.with_what_it_lacks(start.release, outcome):
                self.tried.pop()
                yield from self._on(Start(supplied, start.role))
                return

    def _by_readings(self, start: Start) -> Iterator[Reproduced]:
        runs: dict[str, tuple[Reproducer, Outcome]] = {}
        self.tried.append((start, runs))
        while waiting := [
            r for code, r in self._readings.items() if code not in runs and code not in self._useless
        ]:
            reading = waiting[0]
            outcome = self._trials.run(start.release, reading)
            runs[reading.code] = reading, outcome
            if found := self._by_failure(start, reading, outcome):
                yield found
                continue
            if outcome.status == "untestable" or self._trials.with_what_it_lacks(start.release, outcome):
                return
            if self._lacks_everywhere(reading, outcome):
                self._useless.add(reading.code)
            for other in filter(None, repairs(self._trials, start.release, self._report, reading, outcome)):
                if len(self._readings) < _MOST_READINGS:
                    self._readings.setdefault(other.code, other)
        yield from filter(None, self._by_output(start, list(runs.values())))

    def _lacks_everywhere(self, reading: Reproducer, outcome: Outcome) -> bool:
        """Tell whether the script lacks something that no release would give it, or has no use for any."""
        if not (reading.imports or reading.undefined):
            return True
        has_run = any(
            r is reading and not lacks_something(o) for _, runs in self.tried for r, o in runs.values()
        )
        failure = outcome.failure
        # Another release may have the name, or the submodule.
        is_inner = failure and (failure.name == "ImportError" or re.search(r"named '\w+\.", failure.message))
        return lacks_something(outcome) and not (is_inner or has_run)

    def _by_failure(self, start: Start, reading: Reproducer, outcome: Outcome) -> Reproduced | None:
        report = self._report
        if (report.error and report.error[0] == "crash") or (
            self._trials.is_intermittent and start.is_theirs
        ):
            outcome = self._trials.run_until_it_fails(start.release, reading)
        failure = outcome.failure
        if not (failure and reading.imports):  # without the package, it is only a contrast
            return None
        if failures.is_own_check(failure, report, reading):
            if not start.is_theirs and any(r is reading for r, _ in self._passes_as_reported()):
                return None  # it holds where they have the bug, so it may record the bug
            return Reproduced(
                start, reading, Fails(failure=failure, right_errors=[]), needs_witness=reading.is_supplied
            )
        if not start.is_theirs and (
            failures.is_expected_or_missed(failure, report) or self._is_as_they_saw()
        ):
            return None  # their release does what they saw without this error, so they may be wishing for it
        if failures.is_a_contrast(outcome, report) or failures.is_only_the_cause(outcome, report, reading):
            return None
        is_the_point = failure.name in report.title and not any(
            failure.name in text for text in reading.shown[:1]
        )
        if not is_the_point and failures.is_a_sequel(failure, reading.shown):
            return None  # what they tried next may be an error on any release
        is_another = report.error and report.error[0] != failure.name
        if failure.name in report.wished_errors and (is_another or quotes.is_accepted(report.complaint)):
            return None
        line = failures.failing_line(outcome)
        is_traced = failures.follows_their_traceback(outcome, report) or failures.wraps_their_error(
            outcome, report
        )
        is_quoted = is_traced or failures.is_reported(failure, report, reading)
        has_its_words = report.error and report.error[1] and failures.has_its_words(failure, report)
        is_only_named = report.error and not (is_traced or has_its_words)
        if is_only_named and not start.is_theirs:
            if failure.kind == "exception" and failures.has_other_words(outcome, report, reading):
                return None
            if not gets_to_the_package(outcome):
                return (
                    None  # any release that is too old for the code raises a TypeError or an AttributeError
                )
        is_called_bad = start.is_theirs and start.release.version not in self._trials.meant_by(
            report.good or ""
        )
        if not (is_quoted or (is_called_bad and failures.is_announced(failure, line, report, reading))):
            return None
        shorter = rewrites.up_to(reading, line) if line and is_quoted and not reading.is_supplied else reading
        symptom = Fails(failure=failure, right_errors=failures.right_errors(failure, report))
        is_enough = symptom.shows(self._trials.run(start.release, shorter)) == "bug"
        # An error that our own change brought out may be the right answer to that change.
        may_be_right = reading.is_guess and is_only_named and failure.kind == "exception"
        is_ours = reading.has_stand_in or (may_be_right and values.has_values(report))
        is_aside = failure.name not in report.title and failures.is_a_sequel(failure, report.actual)
        return Reproduced(
            start, shorter if is_enough else reading, symptom, bool(is_ours or is_aside or not is_quoted)
        )

    def _passes_as_reported(self) -> list[tuple[Reproducer, Outcome]]:
        runs = (run for start, runs in self.tried if start.role == "reported" for run in runs.values())
        return [(reading, outcome) for reading, outcome in runs if outcome.status == "pass"]

    def _is_as_they_saw(self) -> bool:
        """Tell whether what the reporter saw is a run to the end: they say so, or their release prints their values."""
        return quotes.is_accepted(self._report.complaint) or any(
            count(value, outcome.printed or "")
            for reading, outcome in self._passes_as_reported()
            for group in values.quoted_values(self._report, reading, False)
            for value in group
        )

    def _by_output(self, start: Start, runs: list[tuple[Reproducer, Outcome]]) -> Iterator[Reproduced | None]:
        report, is_theirs = self._report, start.is_theirs
        # Where the reported version gives other values, those that another release gives may be the right ones.
        is_pasted = report.error[1] if report.error else report.has_a_failure  # a type may be only mentioned
        if is_pasted or (not is_theirs and self._starts.has_run("reported")):
            return
        passing = [
            (r, outcome.printed or "") for r, outcome in runs if outcome.status == "pass" and r.imports
        ]
        # A part of the code may be only the contrast, whose values are right.
        most = max((len(reading.shown) for reading, _ in passing), default=0)
        passing = [(reading, printed) for reading, printed in passing if len(reading.shown) == most]
        if passing and failures.passes_wrongly(report, passing[0][0]):
            yield Reproduced(start, passing[0][0], Passes())
        yield self._by_value(start, passing)
        if is_theirs and not (report.error or report.is_good_a_guess):
            yield self._by_claim(start, runs)
        yield self._by_lack(start, passing)
        yield self._by_word(start, passing)
        if not report.error and (is_theirs or start.role == "newest"):
            yield self._by_near_miss(start, passing)
        if start.role == "reported" and not report.error and quotes.worked_before(report.log):
            yield self._by_return(start, passing)

    def _by_value(self, start: Start, passing: list[tuple[Reproducer, str]]) -> Reproduced | None:
        report = self._report
        # What a session shows on its way to an error or a crash is mostly right.
        for reading, printed in passing:
            is_then = (
                start.is_theirs
                or start.role == "dated"
                or values.is_told_by_comments(report, reading, printed)
            )
            prints = values.wrong_values(report, reading, printed, is_then, start.is_theirs, is_shuffled=True)
            if not (prints and self._is_shuffled(start.release, reading, prints)):
                prints = values.wrong_values(report, reading, printed, is_then, start.is_theirs)
            if prints:
                is_telling = not report.error and values.is_telling(prints, report, reading)
                is_weak = reading.is_probe and not any(map(recognition.is_distinct, prints.wrong))
                return Reproduced(start, reading, prints, needs_witness=is_weak or not is_telling)
        for reading, printed in passing if not report.error else ():
            if prints := recognition.recognised(report, reading, printed, ("actual",)):
                is_telling = any(map(recognition.is_distinct, prints.wrong)) and values.is_telling(
                    prints, report, reading
                )
                return Reproduced(start, reading, prints, needs_witness=not is_telling)
            # Whatever their own release prints, they saw.
            if start.role == "reported" and (
                prints := recognition.recognised(report, reading, printed, ("actual", "unsaid"))
            ):
                return Reproduced(start, reading, prints, needs_witness=True)
        return None

    def _by_word(self, start: Start, passing: list[tuple[Reproducer, str]]) -> Reproduced | None:
        """Look for the `nan` that the report speaks of. In the script, one may be only the input."""
        report = self._report
        word = None if report.error else report.not_finite
        is_strict = bool(report.expected or report.wished_errors)
        for reading, printed in passing:
            if word and (where := places(word, printed)) and not values.puts_in(word, reading):
                return Reproduced(start, reading, NotFinite(word=word, where=where, is_strict=is_strict))
        return None

    def _by_near_miss(self, start: Start, passing: list[tuple[Reproducer, str]]) -> Reproduced | None:
        for reading, printed in passing:
            prints = values.nearly_expected(self._report, reading, printed)
            # A value from random input is near any.
            if prints and prints.shows(self._trials.run(start.release, reading, again=True)) == "bug":
                return Reproduced(start, reading, prints)
        return None

    def _by_return(self, start: Start, passing: list[tuple[Reproducer, str]]) -> Reproduced | None:
        """Take "it used to work" for a symptom, if the newest release has gone back to what an older one printed."""
        trials, bad = self._trials, start.release
        for reading, printed in passing[:1]:
            now = trials.run(trials.releases(bad.environment)[-1], reading)
            if now.status != "pass" or not printed.strip() or reading.is_guess:
                return None
            symptom = Departs(good=spelling(now.printed or ""), bad=spelling(printed))
            if symptom.good == symptom.bad or not self.is_steady(bad, reading):
                return None
            earlier = (trials.shows(release, reading, symptom) for release in strides(trials.older(bad)))
            if next((shows for shows in earlier if shows != "bug"), None) == "fine":
                return Reproduced(start, reading, symptom)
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
        prints = values.lacking(self._report, reading, printed, expected)
        is_plain = start.role in ("reported", "newest") and values.lets_it_through(self._report, reading)
        if prints and (prints.right or is_plain) and self.is_steady(start.release, reading):
            prints = prints.but(output=tokens(printed, prints.with_types, digits=5))
        return Reproduced(start, reading, prints, needs_witness=not is_plain) if prints else None

    def _by_claim(self, start: Start, runs: list[tuple[Reproducer, Outcome]]) -> Reproduced | None:
        """With no error and no value to go by, the reporter may still have said which release is right."""
        named, trials = self.claimed_good(start.release), self._trials
        good = named or self._implied_good(start.release)
        if not good:
            return None
        prints = any(outcome.printed for reading, outcome in runs if not reading.is_probe)
        for reading, outcome in runs:
            if reading.is_probe and prints:
                continue  # what the reporter did not look at may differ for other reasons
            if lacks_something(outcome) or not reading.imports:
                continue
            first = trials.run(good, reading)
            if first.status != "pass":
                continue
            is_pasted = values.has_pasted_output(self._report, reading, outcome)
            if is_pasted and not values.quotes_both(self._report, first, outcome):
                continue
            if outcome.failure and not outcome.failure.on_import:
                return Reproduced(start, reading, Fails(failure=outcome.failure, right_errors=[]))
            right, wrong = spelling(first.printed or ""), spelling(outcome.printed or "")
            if named and outcome.status == "pass" and right != wrong and self.is_steady(good, reading):
                is_steady = self.is_steady(start.release, reading)
                return Reproduced(start, reading, Departs(good=right, bad=wrong if is_steady else None))
        return None

    def _is_shuffled(self, release: Release, reading: Reproducer, prints: Prints) -> bool:
        """Tell whether a wrong table's rows come in another order on another run, and the report is not about that."""
        is_a_table = any(value.count("\n") > 1 and "[[" not in value for value in prints.wrong)
        if not is_a_table or _MINDS_THE_ORDER.search(self._report.log):
            return False
        first = (self._trials.run(release, reading).printed or "").split("\n")
        for _ in range(_RUNS_FOR_ORDER):
            other = (self._trials.run(release, reading, again=True).printed or "").split("\n")
            if other != first:
                return sorted(other) == sorted(first)
        return False

    def is_steady(self, release: Release, reading: Reproducer) -> bool:
        """Tell whether a second run prints the same."""
        first, second = (self._trials.run(release, reading, again) for again in (False, True))
        return spelling(first.printed or "") == spelling(second.printed or "")
