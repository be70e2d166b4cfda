"""A small reproducer: the user's script, shrunk for as long as it still tells the two builds apart."""

import ast
import os
import re
import shlex
import tokenize
from dataclasses import dataclass
from pathlib import Path

from wheelhound._core.explanations import LeftOut, Reproducer
from wheelhound._core.model import Outcome
from wheelhound.bisect.explaining.shrinking import SHORT, Shows, length, shrunk
from wheelhound.bisect.explaining.subject import Subject, is_alike
from wheelhound.bisect.search.labels import printed_lines
from wheelhound.builds.timeline import Point
from wheelhound.runners.launchers import bubblewrap
from wheelhound.runners.suites.scratch import ScratchSuite
from wheelhound.runners.suites.suite import Command

_CONFIRMATIONS = 3


@dataclass(frozen=True)
class _Script:
    """The user's command, with any text in the place of its script, in the sandbox."""

    subject: Subject
    argv: list[str]
    path: str

    def run(self, source: str, point: Point) -> Outcome:
        subject, name = self.subject, os.path.basename(self.path)
        cwd = subject.runner.suite.cwd
        suite = ScratchSuite(
            name="reproducer",
            cwd=cwd,
            commands=[Command(test=name, argv=[name if word == self.path else word for word in self.argv])],
            script=(name, source),
            neighbours=[os.path.relpath(Path(cwd, self.path).parent, cwd), "."],
            timeout=subject.patience,
            match=subject.runner.suite.match,
        )
        return subject.run(suite, point, f"{length(source)} lines", subject.workspace.config.triage.memory)

    def printed_apart(self, source: str) -> set[str]:
        """Return the lines that only one of the builds prints, if both pass."""
        bad = self.run(source, self.subject.broken)
        good = self.run(source, self.subject.sound) if bad.status == "pass" else bad
        if good.status != "pass":
            return set()
        return set(printed_lines(bad.printed or "")) ^ set(printed_lines(good.printed or ""))

    def judge(self, source: str) -> Shows:
        """Return what tells whether another text shows the failure that this one does."""
        subject, failure = self.subject, self.subject.failing.failure
        if failure and failure.kind == "output":
            telling = self.printed_apart(source) & self.printed_apart(source)  # the others vary by themselves
            return lambda text: [] if telling and telling <= self.printed_apart(text) else None
        frame = re.compile(rf'File "(?:[^"]*/)?{re.escape(os.path.basename(self.path))}", line (\d+)')

        def shows(text: str) -> list[int] | None:
            bad = self.run(text, subject.broken)
            if not (failure and is_alike(bad.failure, failure)) or bad.matched is False:
                return None
            numbers = [
                number for number in map(int, frame.findall(bad.text)) if number <= text.count("\n") + 1
            ]
            return numbers if self.run(text, subject.sound).status == "pass" else None

        return shows


def _script(subject: Subject) -> _Script:
    suite = subject.runner.suite
    for command in suite.commands if suite.commands_are_tests else ():
        is_its_own = command.test == subject.failing.test or len(suite.commands) == 1
        path = next((word for word in command.argv if word.endswith(".py")), "")
        is_python = re.fullmatch(r"python[\d.]*", os.path.basename(command.argv[0]))
        if is_its_own and is_python and Path(suite.cwd, path).is_file():
            return _Script(subject, command.argv, path)
    raise LeftOut("no_script")


def reproducer(subject: Subject) -> Reproducer:
    """Return the shortest form of the test's script that passes on the sound build and fails alike on the broken."""
    subject.require_a_plain_failure()
    script = _script(subject)
    try:
        with tokenize.open(Path(subject.runner.suite.cwd, script.path)) as stream:
            source = stream.read()
        whole = ast.unparse(ast.parse(source))
    except (SyntaxError, ValueError) as error:  # it may be for a later Python than ours
        raise LeftOut("error", error=error) from None
    if length(source) <= SHORT:
        raise LeftOut("short", count=length(source))
    if why := None if subject.runner.environment.container else bubblewrap.obstacle():
        raise LeftOut("no_sandbox", why=why)
    shows = script.judge(whole)
    if (traceback := shows(whole)) is None:
        raise LeftOut("not_in_sandbox")

    def in_time(text: str) -> list[int] | None:
        subject.workspace.check_time()
        return shows(text)

    # A form that has lost its seed, say, may have shown the failure by luck.
    for form in shrunk(whole, traceback, in_time)[::-1][:_CONFIRMATIONS]:
        if all(shows(form) is not None for _ in range(_CONFIRMATIONS)):
            return Reproducer(
                script=f"{form}\n",
                path=script.path,
                command=shlex.join(script.argv),
                lines=length(form),
                of_lines=length(source),
            )
    raise LeftOut("not_smaller")
