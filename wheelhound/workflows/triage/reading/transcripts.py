"""What a shell transcript ran, and what that printed."""

import re
import shlex
from collections.abc import Collection
from contextlib import suppress
from itertools import takewhile

from wheelhound.workflows.triage.reading.kinds import SHELL_PROMPT

_SETTINGS = re.compile(
    r"\A *(?:[A-Z]\w*=\S* +)*(?:(?:uv|poetry|pdm|pixi|conda) run (?:\S+ )*?)?(?=python[\d.]* )"
)


def _commands(text: str) -> list[tuple[list[str], str]]:
    """Return the words of each command in a shell transcript, and what it printed."""
    lines = text.split("\n")
    is_prompted = any(SHELL_PROMPT.match(line) for line in lines)
    found: list[tuple[list[str], list[str]]] = []
    rest = iter(lines)
    for line in rest:
        prompt = SHELL_PROMPT.match(line.lstrip())
        # Without prompts, all that follows a run of Python is its output.
        if not prompt and found and (is_prompted or _python_run(found[-1][0])):
            found[-1][1].append(line)
            continue
        command = line.lstrip()[prompt.end() if prompt else 0 :]
        command = _SETTINGS.sub("", command)
        if opened := re.match(r"""python[\d.]* -c (['"])((?!\1).)*$""", command):
            command = (
                "\n".join([command, *takewhile(lambda more: not more.startswith(opened[1]), rest)])
                + opened[1]
            )
        words: list[str] = []
        with suppress(ValueError):
            words = shlex.split(command.removeprefix("time "), comments=True)
        found.append((words, []))
    return [(words, "\n".join(output).strip()) for words, output in found]


def _python_run(words: list[str]) -> tuple[list[str] | None, str | None] | None:
    """Return the arguments of a script that this command runs, or the code that it gives to `-c`."""
    if words and re.fullmatch(r"\./(?!configure)[\w-]+(\.py)?", words[0]):
        return words[1:], None
    if len(words) < 2 or not re.fullmatch(r"python[\d.]*", words[0]):
        return None
    if words[1] == "-c" and words[2:]:
        return None, words[2]
    if words[1].endswith(".py"):
        return words[2:], None
    if words[1] == "-m" and words[2:] and words[2] not in ("pip", "venv", "pytest", "unittest"):
        return words[3:], None
    return None


def transcript(text: str) -> tuple[list[str] | None, str | None, str]:
    """Return a run's arguments, its code if the transcript has that, and what it printed.

    Of several runs it is the first with an error. If none has one, there is no telling which output is the wrong one,
    and it is the one with the most arguments.
    """
    commands = _commands(text)
    listed = {
        words[-1]: output for words, output in commands if words[:1] == ["cat"] and words[-1].endswith(".py")
    }
    runs = [
        (run[0], run[1] or listed.get("".join(words[1:2])), output)
        for words, output in commands
        if (run := _python_run(words))
    ]
    if failing := [run for run in runs if re.search(r"(?i)error\b|Traceback", run[2])]:
        return failing[0]
    if not runs:
        return None, next(iter(listed.values()), None), ""
    if all(run == runs[0] for run in runs):
        return runs[0]
    return (*max(reversed(runs), key=lambda run: len(run[0] or ()))[:2], "")


def has_several_runs(text: str) -> bool:
    """Tell whether a script is run with different arguments."""
    return len({str(run[0]) for words, _ in _commands(text) if (run := _python_run(words))}) > 1


def arguments_of(text: str, programs: Collection[str]) -> list[str]:
    """Return the arguments with which one of these is first run as a command."""
    return next((words[1:] for words, _ in _commands(text) if words and words[0] in programs), [])


def sets_variables(text: str) -> bool:
    return bool(re.search(r"\bexport \w+=|\b[A-Z]\w*=\S* python", text))


def variables(text: str) -> dict[str, str]:
    """Return the variables that are set for the run of a script, if it is run only once."""
    runs = re.findall(r"(?m)(?:^|[$%#>] )((?:[A-Z]\w*=\S* +)*)python[\d.]* \S+\.py", text)
    pairs = (word.partition("=") for word in runs[0].split()) if len(runs) == 1 else ()
    # The reporter's devices and folders are not ours.
    return {name: value.strip("'\"") for name, _, value in pairs if not re.search("DEVICES|PATH|^LD_", name)}
