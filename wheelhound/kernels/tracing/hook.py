"""Loaded as each Python of a traced command starts. It waits for Paddle's import."""

from __future__ import annotations

import itertools
import json
import os
import sys
from contextlib import suppress
from typing import Any

_folder = ""
_stream: Any = None
process = 0  # its number among those that have recorded anything


def request() -> dict[str, Any]:
    with open(os.path.join(_folder, "request")) as stream:
        return dict(json.load(stream))


def begin() -> None:
    """Take the next process number, unless this process has one."""
    global _stream, process  # noqa: PLW0603
    for number in () if _stream else itertools.count():
        with suppress(FileExistsError):
            # Unbuffered, so that a crash loses nothing.
            _stream = open(os.path.join(_folder, f"{number:04}.records"), "xb", buffering=0)  # noqa: SIM115
            process = number
            return


def record(**fields: Any) -> None:
    begin()
    _stream.write(json.dumps(fields).encode() + b"\n")


def _prepare(paddle: Any) -> None:
    asked = request()
    device = asked.get("device")
    if device:
        choose = paddle.set_device
        choose(device)
        # Whatever the program asks for, but it may say which GPU.
        paddle.set_device = paddle.device.set_device = lambda name: choose(
            name if device in str(name) else device
        )
        if device == "cpu":
            paddle.Tensor.cuda = lambda self, *args, **kwargs: self
    if asked.get("mode"):
        from .tracer import Tracer

        Tracer(paddle, asked).install()


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: object = None) -> Any:
        if name != "paddle":
            return None
        others = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        spec: Any = next(filter(None, others), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_prepare(module: Any) -> None:
                execute(module)
                _prepare(module)

            spec.loader.exec_module = execute_and_prepare
        return spec


def install(folder: str) -> None:
    global _folder  # noqa: PLW0603
    _folder = folder
    sys.meta_path.insert(0, _Finder())
