"""A command that reports each of its tests through `guest.protocol`, as pytest does with our plug-in."""

import json
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace

from wheelhound._core.crashes import signal_in
from wheelhound._core.home import empty_folder
from wheelhound._core.model import WHOLE_RUN, Outcome
from wheelhound._core.process import Exit
from wheelhound._core.signatures import signal_name
from wheelhound.guest.protocol import unnumbered
from wheelhound.runners.shell import Shell
from wheelhound.runners.suites import events
from wheelhound.runners.suites.outcomes import OutcomeReader
from wheelhound.runners.suites.rerun import rerun_line
from wheelhound.runners.suites.suite import Suite

_MOST_FATAL_FILES = 5  # beyond that it is the package that dies on import, and every file would
_TESTS_FAILED, _NO_TESTS = 1, 5  # pytest's exit codes


@dataclass(frozen=True)
class Start:
    """What one start of the command came to."""

    ended: Exit
    reported: events.Events
    outcomes: list[Outcome]  # of the tests that it was the first to deal with

    @property
    def any_failed(self) -> bool:
        return any(outcome.status in ("fail", "fault") for outcome in self.outcomes)


@dataclass
class Starts:
    """Starts a command again and again, each time without the tests that are `done`."""

    argv: list[str]
    is_wrapped: bool
    shell: Shell
    reader: OutcomeReader
    variables: Mapping[str, str]
    only: list[str] | None
    done: dict[str, Outcome] = field(default_factory=dict)
    fatal_files: int = 0
    repeats_passes: bool = False  # only the tests that did not pass are left out
    is_alone: bool = False  # it is there to see one test by itself

    def next(self, as_is: bool = False) -> Start:
        """Start it once more. `as_is`, its tests are only observed: none is left out, and no exit code changes."""
        shell, folder = self.shell, self.shell.exchange / "tests"
        empty_folder(folder)
        stream, selection = folder / "events", folder / "selection"
        stream.touch()
        done = [test for test, o in self.done.items() if not (self.repeats_passes and o.status == "pass")]
        asked = {"only": self.only, "done": done, "as_is": as_is, "is_wrapped": self.is_wrapped}
        selection.write_text(
            json.dumps(asked | {"cwd": shell.cwd, "view": shell.view_root, "argv": shell.seen(self.argv)})
        )
        variables = {
            **self.variables,
            "WHEELHOUND_EVENTS": str(stream),
            "WHEELHOUND_SELECTION": str(selection),
        }
        with closing(events.Tally(stream, shell.count)) as tally:
            ended = shell.start(self.argv, variables, heartbeat=tally.look)
        reported = events.read(stream)
        self.shell.note(reported.idle_crash)
        ended = replace(ended, stderr=ended.stderr + reported.idle_crash)
        outcomes = [*map(self.reader.of_event, reported.results.values()), *self._deaths(reported, ended)]
        new = [outcome for outcome in outcomes if outcome.test not in self.done]
        repeated = {unnumbered(test) for test in reported.launches if test != unnumbered(test)}
        for outcome in new:
            is_wanted = outcome.failure or unnumbered(outcome.test) in repeated  # to tell the repeats apart
            if is_wanted and (line := rerun_line(reported.launches.get(outcome.test, {}), shell)):
                outcome.details.setdefault("rerun", line)
        self.done |= {outcome.test: outcome for outcome in new}
        self.fatal_files += sum(death.on_import for death in reported.deaths)
        return Start(ended, reported, new)

    def _deaths(self, reported: events.Events, ended: Exit) -> list[Outcome]:
        """A test that left no sign of a crash ended as the command did. If several did, each is run alone."""
        outcomes = []
        unexplained = [death for death in reported.deaths if not signal_in(death.output)]
        for death in reported.deaths:
            self.shell.note(death.output)
            if code := signal_in(death.output):
                own = replace(ended, code=code, timed_out=False, stdout=death.output, stderr="")
                outcomes.append(self.reader.of_death(death.test, own))
            elif len(unexplained) > 1 and not self.is_alone:
                alone = replace(self, only=[death.test], done={}, is_alone=True).next().outcomes
                outcomes += [outcome for outcome in alone if outcome.test == death.test]
            else:
                outcomes.append(self.reader.of_death(death.test, self._own_end(death, ended)))
        return outcomes

    def _own_end(self, death: events.Death, ended: Exit) -> Exit:
        if not self.is_wrapped:
            return replace(ended, stderr=f"{ended.stderr}\n{death.output}")
        # The script's exit code and output are about all its tests, but a shell says what killed a process.
        is_last_word = ended.timed_out or ended.code == 125 or signal_name(ended.code)
        code = ended.code if is_last_word else signal_in(ended.stderr, by_shell=True) or 1
        said = death.output or "the process ended in this test, and printed nothing"
        return replace(ended, code=code, stdout=said, stderr="")

    @property
    def is_hopeless(self) -> bool:
        return self.fatal_files > _MOST_FATAL_FILES


class PerTestSuite(Suite):
    """The command is one test runner. It is started again after each test, or file of tests, that kills it."""

    def _outcomes(
        self, shell: Shell, reader: OutcomeReader, tests: list[str] | None, variables: Mapping[str, str]
    ) -> list[Outcome]:
        tests = None if tests and WHOLE_RUN in tests else tests
        starts = Starts(self.commands[0].argv, False, shell, reader, variables, tests)
        while True:
            start, done = starts.next(), starts.done
            ended, reported = start.ended, start.reported
            if starts.is_hopeless:
                return [reader.of_death(WHOLE_RUN, ended)]
            any_failed = any(outcome.status in ("fail", "fault") for outcome in done.values())
            as_usual = (ended.code == _TESTS_FAILED and any_failed) or (
                ended.code == _NO_TESTS and (done or tests)
            )
            if ended.code and not (as_usual or reported.deaths):
                done[WHOLE_RUN] = reader.of_death(WHOLE_RUN, ended)
            is_complete = reported.planned and done.keys() >= reported.planned
            if is_complete or not (start.outcomes and reported.deaths):
                return list(done.values())
