"""A command that reports each of its tests through `guest.protocol`, as pytest does with our plug-in."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wheelhound._core.model import WHOLE_RUN, Outcome
from wheelhound.runners.shell import Shell
from wheelhound.runners.suites.outcomes import OutcomeReader
from wheelhound.runners.suites.suite import Suite

_MOST_FATAL_FILES = 5  # beyond that it is the package that dies on import, and every file would
_TESTS_FAILED, _NO_TESTS = 1, 5  # pytest's exit codes


@dataclass
class _Events:
    """What one process reported."""

    planned: set[str] = field(default_factory=set)
    results: dict[str, Outcome] = field(default_factory=dict)
    cut_short: list[str] = field(default_factory=list)  # started, and without a result
    importing: str | None = None  # the file that was being collected at the end


class PerTestSuite(Suite):
    """The command is started again after each test, or file of tests, that kills it."""

    def _outcomes(
        self, shell: Shell, reader: OutcomeReader, tests: list[str] | None, variables: Mapping[str, str]
    ) -> list[Outcome]:
        tests = None if tests and WHOLE_RUN in tests else tests
        stream, selection = shell.exchange / "events", shell.exchange / "selection"
        variables = {**variables, "WHEELHOUND_EVENTS": str(stream), "WHEELHOUND_SELECTION": str(selection)}
        done: dict[str, Outcome] = {}
        fatal_files = 0
        while True:
            stream.write_bytes(b"")
            selection.write_text(json.dumps({"only": tests, "done": list(done)}))
            ended = shell.start(self.commands[0].argv, variables, heartbeat=lambda: stream.stat().st_size)
            events, known = _read(stream, reader), len(done)
            done |= events.results
            cut_short = [test for test in events.cut_short if test not in done]
            any_failed = any(outcome.status in ("fail", "fault") for outcome in done.values())
            as_usual = (ended.code == _TESTS_FAILED and any_failed) or (
                ended.code == _NO_TESTS and (done or tests)
            )
            if events.importing and events.importing not in done:
                fatal_files += 1
                if fatal_files > _MOST_FATAL_FILES:
                    return [reader.of_death(WHOLE_RUN, ended)]
                cut_short = [events.importing]
            if len(cut_short) > 1:  # under xdist; each of them then has a process to itself
                for test in cut_short:
                    done |= {
                        outcome.test: outcome for outcome in self._outcomes(shell, reader, [test], variables)
                    }
            elif cut_short or (ended.code and not as_usual):
                test = cut_short[0] if cut_short else WHOLE_RUN
                done[test] = reader.of_death(test, ended)
            if len(done) == known or not cut_short or (events.planned and done.keys() >= events.planned):
                return list(done.values())


def _read(stream: Path, reader: OutcomeReader) -> _Events:
    events = _Events()
    for event in _lines(stream):
        events.planned.update(event.get("tests", []))
        events.importing = event.get("file")
        if event["event"] == "start":
            events.cut_short.append(event["test"])
        elif event["event"] == "result":
            events.results[event["test"]] = reader.of_event(event)
    events.cut_short = [test for test in events.cut_short if test not in events.results]
    return events


def _lines(stream: Path) -> Iterator[dict[str, Any]]:
    with stream.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            with suppress(ValueError):  # a crash may cut the last line
                yield json.loads(line)
