"""The suites that `kernels` runs: op calls, and the accuracy of models."""

import json
import os
from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, Self

from wheelhound._core.config import Backend
from wheelhound.runners.shell import Shell
from wheelhound.runners.suites.per_test import PerTestSuite

_OP_SECONDS = 60  # an op call that takes longer has hung, unless the suite says otherwise


class BuiltInSuite(PerTestSuite):
    is_built_in: ClassVar[bool] = True

    explain: bool = False  # also find each test's details, which takes longer

    @abstractmethod
    def _settings(self, shell: Shell) -> dict[str, object]:
        """Return what its kernel reads with `protocol.spec`."""

    def patience(self, default: float) -> float:
        """Its kernel times each test itself, and a short limit on those must not cut off Paddle's import."""
        return max(self.timeout or 0, default)

    def _variables(self, shell: Shell) -> dict[str, str]:
        settings = {"explain": self.explain, "timeout": self.timeout or shell.timeout} | self._settings(shell)
        (shell.exchange / "spec").write_text(json.dumps(settings))
        return super()._variables(shell) | {"WHEELHOUND_SPEC": str(shell.exchange / "spec")}


class OpsSuite(BuiltInSuite):
    """Each call is a test."""

    calls: list[str]
    device: str

    def _settings(self, shell: Shell) -> dict[str, object]:
        timeout = self.timeout or min(shell.timeout, _OP_SECONDS)
        return {"calls": self.calls, "device": self.device, "timeout": timeout}


class AccuracySuite(BuiltInSuite):
    """Each model on each back end is a test. Without a `model`, the built-in ones and the probes are run."""

    model: str | None
    weights: str | None
    inputs: str | None
    tolerances: dict[Backend, float]

    def _settings(self, shell: Shell) -> dict[str, object]:
        return {
            "model": self.model and shell.path(self.model),
            "inputs": self.inputs,
            "tolerances": self.tolerances,
        }

    def named_paths(self) -> list[str]:
        return self._existing([self.model, self.weights, self.inputs, *self.beside])

    def watched_paths(self) -> list[str]:
        return self._existing(
            [self.model and os.path.dirname(self.model), *self.beside]
        )  # engines are kept beside the model

    def moved(self, move: Callable[[str], str]) -> Self:
        files = {"model": self.model, "weights": self.weights, "inputs": self.inputs}
        return super().moved(move).but(**{key: path and move(path) for key, path in files.items()})
