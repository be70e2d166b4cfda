"""The suites that `kernels` runs: op calls, and the accuracy of models."""

import json
import os
from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import ClassVar, Self

from wheelhound._core.config import Backend
from wheelhound._core.model import Outcome
from wheelhound.kernels import calls, references
from wheelhound.runners.shell import Shell
from wheelhound.runners.suites.per_test import PerTestSuite

_OP_SECONDS = 60  # an op call that takes longer has hung, unless the suite says otherwise

Disputes = dict[
    str, dict[str, list[int]]
]  # by test and gradient, the places of the sample to differentiate at


class BuiltInSuite(PerTestSuite):
    is_built_in: ClassVar[bool] = True
    inputs_are_valid: ClassVar[bool] = False  # for certain, so that no build may refuse them

    explain: bool = False  # also find each test's details, which takes longer
    references: str | None = None  # a file of the suite's own
    disputes: Disputes = {}  # if there are any, these tests give the referee's values, and not the build's

    @abstractmethod
    def _settings(self, shell: Shell) -> dict[str, object]:
        """Return what its kernel reads with `protocol.spec`."""

    def as_referee(self, disputes: Disputes) -> Self:
        """Return the suite that says what these tests should give."""
        return self.but(disputes=disputes, left_out={}, match=None, metric=None)

    def named_paths(self) -> list[str]:
        return [*super().named_paths(), *self._existing([self.references])]

    def moved(self, move: Callable[[str], str]) -> Self:
        return super().moved(move).but(references=self.references and move(self.references))

    def patience(self, default: float) -> float:
        """Its kernel times each test itself, and a short limit on those must not cut off Paddle's import."""
        return max(self.timeout or 0, default)

    def _variables(self, shell: Shell) -> dict[str, str]:
        settings = self.model_dump(include={"explain", "disputes"}) | {
            "timeout": self.timeout or shell.timeout,
            "references": self.references and shell.path(os.path.join(self.cwd, self.references)),
        }
        settings |= self._settings(shell)
        (shell.exchange / "spec").write_text(json.dumps(settings))
        return super()._variables(shell) | {"WHEELHOUND_SPEC": str(shell.exchange / "spec")}


class OpsSuite(BuiltInSuite):
    """Each call is a test."""

    calls: list[str]
    device: str
    memory: int | None = None  # None: the machine's

    def as_referee(self, disputes: Disputes) -> Self:
        is_special = any(references.needs_scipy(calls.parse(line).api) for line in disputes)
        needs = [*self.needs, "scipy"] if is_special else self.needs
        return super().as_referee(disputes).but(calls=[], needs=needs)

    def _settings(self, shell: Shell) -> dict[str, object]:
        settings = self.model_dump(include={"calls", "device", "memory"})
        if self.disputes:  # NumPy may be far slower than the op
            return settings | {"timeout": self.patience(shell.timeout), "is_timeout_given": True}
        timeout = self.timeout or min(shell.timeout, _OP_SECONDS)
        return settings | {"timeout": timeout, "is_timeout_given": bool(self.timeout)}


class AccuracySuite(BuiltInSuite):
    """Each model on each back end is a test. Without a `model`, the built-in ones and the probes are run."""

    inputs_are_valid: ClassVar[bool] = True

    model: str | None
    title: str | None  # what the tests call the model
    weights: str | None
    inputs: str | None
    tolerances: dict[Backend, float | None]  # None: measured

    def known_as(self, tests: Iterable[str]) -> Self:
        stem = self.model and os.path.splitext(os.path.basename(self.model))[0]
        return self.but(title=stem) if any(test.startswith(f"{stem}[") for test in tests) else self

    def run(self, shell: Shell, tests: list[str] | None) -> list[Outcome]:
        return BuiltInSuite.run(self.known_as(tests or ()), shell, tests)

    def _settings(self, shell: Shell) -> dict[str, object]:
        return {
            "model": self.model and shell.path(self.model),
            "title": self.title,
            "inputs": self.inputs,
            "tolerances": self.tolerances,
        }

    def named_paths(self) -> list[str]:
        return self._existing([self.model, self.weights, self.inputs, self.references, *self.beside])

    def watched_paths(self) -> list[str]:
        return self._existing(
            [self.model and os.path.dirname(self.model), *self.beside]
        )  # engines are kept beside the model

    def moved(self, move: Callable[[str], str]) -> Self:
        files = {"model": self.model, "weights": self.weights, "inputs": self.inputs}
        return super().moved(move).but(**{key: path and move(path) for key, path in files.items()})
