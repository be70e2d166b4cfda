"""From the configuration and the command line to suites."""

import ast
import itertools
import os
import re
import shlex
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from wheelhound._core.config import Backend, Config, SuiteSettings, explain
from wheelhound._core.errors import UsageError
from wheelhound._core.text import half_width, read_text
from wheelhound.kernels import calls
from wheelhound.runners.suites.built_in import AccuracySuite, OpsSuite
from wheelhound.runners.suites.command import CommandSuite
from wheelhound.runners.suites.per_test import PerTestSuite
from wheelhound.runners.suites.scripts import places_in, scripts_of, tools_in
from wheelhound.runners.suites.suite import Command, Suite
from wheelhound.runners.suites.wrapper import WrapperSuite

BUILT_IN = "accuracy", "ops"
_BUILT_IN_CALLS = Path(calls.__file__).with_name("op_calls.txt")
_TOLERANCES: dict[Backend, float] = {"trt_int8": 0.4}  # the others are rounding errors, and are measured
# What exporters call any model's file or folder.
_NAMELESS = re.compile(
    r"(?i)[_.]*(?:(?:inference|infer|models?|static|export(?:ed)?|out(?:put)?|saved?)[_.-]*)*"
)


def _is_pytest(argv: list[str]) -> bool:
    program = os.path.basename(argv[0])
    return program in ("pytest", "py.test") or (
        bool(re.fullmatch(r"python[\d.]*|coverage", program)) and "-m\0pytest\0" in "\0".join([*argv, ""])
    )


def _filled(argv: list[str], values: dict[str, str]) -> list[str]:
    """Word by word, so that a value with a space stays one argument. Other braces are left as they are."""
    return [re.sub(r"\{([\w-]+)\}", lambda found: values.get(found[1], found[0]), word) for word in argv]


def _cases(argv: list[str], suite: SuiteSettings) -> tuple[list[Command], dict[str, str]]:
    """Return a command for each cell of the matrix, and the reasons for those that are excluded."""
    commands, excluded = [], {}
    for values in itertools.product(*suite.matrix.values()):
        cell = dict(zip(suite.matrix, values, strict=True))
        words = {
            key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in cell.items()
        }
        exclusion, expectation = (
            next(
                (rule for rule in rules if all(rule.get(key, value) == value for key, value in cell.items())),
                None,
            )
            for rules in (suite.exclude, suite.expect_failure)
        )
        test = ",".join(f"{key}={value}" for key, value in words.items()) or shlex.join(argv)
        expected = None if expectation is None else str(expectation.get("match", ""))
        commands.append(
            Command(test=test, argv=_filled(argv, words), parameters=words, expected_error=expected)
        )
        if exclusion is not None:
            excluded[test] = str(exclusion.get("reason", "excluded"))
    return commands, excluded


def _op_calls(path: Path) -> tuple[list[str], dict[str, str]]:
    """Return the distinct calls in a file, and what is wrong with each of its other lines."""
    good: dict[str, None] = {}
    bad = {}
    for number, line in enumerate(read_text(path, "the op list").split("\n"), 1):
        line = half_width(line).strip()
        try:
            if line and not line.startswith("#"):
                good[str(calls.parse(line))] = None
        except calls.BadCall as error:
            bad[f"{path.name}, line {number}"] = str(error)
    if not good:
        first = "".join(f" ({place}: {error})" for place, error in list(bad.items())[:1])
        raise UsageError(
            f'{path} has no op call{first}. Write lines like paddle.tanh(Tensor([3],"float32"), )'
        )
    return list(good), bad


def _title(model: str) -> str:
    """Return a model's name: its file's, or else that of the nearest folder which has one."""
    names = [Path(model).stem, *reversed(Path(model).parent.parts)]
    return next((name for name in names if name != os.sep and not _NAMELESS.fullmatch(name)), names[0])


def _checked_references(path: Path) -> None:
    """They run only when two builds differ, which is too late to hear of a slip."""
    try:
        tree = ast.parse(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Correct the suite's `references`.") from None
    except (SyntaxError, ValueError) as error:
        raise UsageError(f"{path} is not Python in UTF-8: {error}. Mend it, or save it as UTF-8.") from None
    if "REFERENCES" not in ast.unparse(tree):
        raise UsageError(
            f'{path} has no REFERENCES. Add one, such as REFERENCES = {{"paddle.tanh": np.tanh}}'
        )


def _model_settings(suite: SuiteSettings, cwd: Path) -> dict[str, Any]:
    model = suite.accuracy if isinstance(suite.accuracy, str) else None
    if model and not model.endswith((".pdmodel", ".json")):
        raise UsageError(f"{model} is not an exported model. Give its .pdmodel or .json file as `accuracy`.")
    weights = model and str(Path(model).with_suffix(".pdiparams"))
    for file in filter(None, (model, weights, suite.inputs)):
        if not (cwd / file).is_file():
            raise UsageError(f"There is no file {cwd / file}. Correct the suite's `accuracy` or `inputs`.")
    tolerances = {
        name: (_TOLERANCES | suite.tolerances).get(name) for name in suite.backends or get_args(Backend)
    }
    title = model and _title(model)
    return {
        "model": model,
        "title": title,
        "weights": weights,
        "inputs": suite.inputs,
        "tolerances": tolerances,
    }


def _suite(name: str, settings: SuiteSettings) -> Suite:
    cwd = Path(settings.cwd).absolute()
    if not cwd.is_dir():
        raise UsageError(f"The folder {cwd} of suite {name} does not exist. Correct its `cwd`.")
    shared: dict[str, Any] = {"name": name, "cwd": os.path.realpath(cwd) if ".." in cwd.parts else str(cwd)}
    shared |= settings.model_dump(include={"timeout", "match", "metric", "url"})
    if settings.command:
        commands, excluded = _cases(settings.command, settings)
        is_pytest = _is_pytest(settings.command)
        kind: type[Suite] = PerTestSuite if is_pytest else WrapperSuite
        # These are judged as a whole: a matrix case, a command that must fail, and a script's metric.
        if settings.matrix or settings.expect_failure or (settings.metric and not is_pytest):
            kind = CommandSuite
        words = scripts_of(settings.command, cwd)
        needs = ["pytest"] if is_pytest else tools_in(words, ["pytest"])
        beside = places_in(words, shared["cwd"])
        return kind(commands=commands, left_out=excluded, needs=needs, beside=beside, **shared)
    if settings.references:
        _checked_references(cwd / settings.references)
        shared["references"] = settings.references
    kernel = "ops" if settings.ops else "accuracy"
    commands = [Command(test=name, argv=["python", "-m", f"_wheelhound.kernels.{kernel}"])]
    if settings.ops:
        lines, unread = _op_calls(_BUILT_IN_CALLS if settings.ops is True else cwd / settings.ops)
        return OpsSuite(
            commands=commands,
            left_out=unread,
            calls=lines,
            device=settings.device,
            memory=settings.memory,
            **shared,
        )
    return AccuracySuite(commands=commands, **_model_settings(settings, cwd), **shared)


def choose(config: Config, names: list[str], command: list[str], **overrides: str | None) -> list[Suite]:
    """Return the command as a suite, else the named suites, else every configured suite."""
    if names and command:
        raise UsageError("Give either --suite or a command after `--`, not both.")
    known = {name: SuiteSettings.model_validate({name: True}) for name in BUILT_IN} | config.suites
    for name in names:
        if name not in known:
            raise UsageError(f"No suite is named {name}. Known: {', '.join(known)}.")
    suites = (
        {"command": SuiteSettings(command=command)}
        if command
        else {n: known[n] for n in names or config.suites}
    )
    if not suites:
        raise UsageError("Nothing to test. Put a command after `--`, or name a suite with --suite.")
    given = {key: value for key, value in overrides.items() if value is not None}
    try:
        return [
            _suite(name, SuiteSettings.model_validate(s.model_dump(exclude_unset=True) | given))
            for name, s in suites.items()
        ]
    except ValidationError as error:
        raise UsageError(explain(error)) from None
