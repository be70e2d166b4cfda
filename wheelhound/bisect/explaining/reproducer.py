"""A small reproducer: the user's script, shrunk for as long as it still tells the two builds apart."""

import ast
import builtins
import os
import re
import tokenize
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wheelhound._core.errors import PartOutOfTime
from wheelhound._core.explanations import LeftOut, Reproducer
from wheelhound._core.model import Failure, Outcome
from wheelhound._core.signatures import reads_alike, same
from wheelhound.bisect.explaining.subject import Subject
from wheelhound.bisect.search.labels import printed_lines
from wheelhound.builds.timeline import Point
from wheelhound.runners.launchers import bubblewrap
from wheelhound.runners.suites.scratch import ScratchSuite
from wheelhound.runners.suites.suite import Command

_SHORT = 15  # lines; such a script is read at a glance
_CONFIRMATIONS = 3


def _length(source: str) -> int:
    return sum(bool(line.strip()) for line in source.split("\n"))


def _unbound(source: str) -> set[str]:
    """Return the names that a script reads and binds nowhere."""
    read, bound = set[str](), set(dir(builtins))
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        else:
            bound.add(getattr(node, "name", ""))
    return read - bound


def shrunk(source: str, shows: Callable[[str], bool]) -> list[str]:
    """Return ever shorter forms of a script that still show the failure, until none is found or the time is up."""
    from pysource_minimize import minimize

    forms, verdicts = [ast.unparse(ast.parse(source))], dict[str, bool]()
    current, unbound, verdicts[forms[0]] = forms[0], _unbound(source), True

    def check(candidate: str) -> bool:
        nonlocal current
        if candidate not in verdicts:
            # Runs go to candidates that drop a line or a use of a name. Other edits only make code hard to read.
            is_shorter = _length(candidate) < _length(current)
            is_looser = may_edit and _uses(candidate) < _uses(current)
            if not (is_shorter or is_looser) or _unbound(candidate) - unbound:
                return False
            verdicts[candidate] = shows(candidate)
        if verdicts[candidate]:
            current = candidate
            if _length(candidate) < _length(forms[-1]):
                forms.append(candidate)
        return verdicts[candidate]

    with suppress(PartOutOfTime):
        for may_edit in (False, True):
            if not may_edit or _length(current) > _SHORT:
                minimize(current, check, retries=0)
    return forms


def _uses(source: str) -> int:
    return sum(isinstance(node, ast.Name) for node in ast.walk(ast.parse(source)))


def _is_alike(one: Failure | None, other: Failure) -> bool:
    """Lines move as a script shrinks, so the message stands in for the place."""
    return bool(one and same(one.but(site=""), other) and reads_alike(one.message, other.message))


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
        )
        return subject.run(suite, point, f"{_length(source)} lines", subject.workspace.config.triage.memory)

    def printed_apart(self, source: str) -> set[str]:
        """Return the lines that only one of the builds prints, if both pass."""
        bad = self.run(source, self.subject.broken)
        good = self.run(source, self.subject.sound) if bad.status == "pass" else bad
        if good.status != "pass":
            return set()
        return set(printed_lines(bad.printed or "")) ^ set(printed_lines(good.printed or ""))

    def judge(self, source: str) -> Callable[[str], bool]:
        """Return what tells whether another text shows the failure that this one does."""
        subject, failure = self.subject, self.subject.failing.failure
        if failure and failure.kind == "output":
            telling = self.printed_apart(source) & self.printed_apart(source)  # the others vary by themselves
            return lambda text: bool(telling) and telling <= self.printed_apart(text)

        def shows(text: str) -> bool:
            return (
                failure is not None
                and _is_alike(self.run(text, subject.broken).failure, failure)
                and self.run(text, subject.sound).status == "pass"
            )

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
    script = _script(subject)
    try:
        with tokenize.open(Path(subject.runner.suite.cwd, script.path)) as stream:
            source = stream.read()
        whole = ast.unparse(ast.parse(source))
    except (SyntaxError, ValueError) as error:  # it may be for a later Python than ours
        raise LeftOut("error", error=error) from None
    if _length(source) <= _SHORT:
        raise LeftOut("short", count=_length(source))
    if why := None if subject.runner.environment.container else bubblewrap.obstacle():
        raise LeftOut("no_sandbox", why=why)
    shows = script.judge(whole)
    if not shows(whole):
        raise LeftOut("not_in_sandbox")

    def in_time(text: str) -> bool:
        subject.workspace.check_time()
        return shows(text)

    # A form that has lost its seed, say, may have shown the failure by luck.
    for form in shrunk(source, in_time)[:0:-1][:_CONFIRMATIONS]:
        if all(shows(form) for _ in range(_CONFIRMATIONS)):
            return Reproducer(script=f"{form}\n", lines=_length(form), of_lines=_length(source))
    raise LeftOut("not_smaller")
