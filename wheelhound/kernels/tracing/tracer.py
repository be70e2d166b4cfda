"""Wrap Paddle's functions, and record each call that is not made from inside another.

The request's `mode` is `calls` for each one's results, `gradients` for those, or `capture` for the one at `at`;
or `keep` and then `swap`, as in `swap`.
"""

from __future__ import annotations

import functools
import inspect
import linecache
import os
import random
import re
import sys
import threading
import zlib
from typing import Any, Callable, Iterator

import numpy as np

from .. import calls, op_run
from . import hook, tensors
from .recipe import Recipe, Views
from .swap import Swap

MOST_CALLS = 5000
_LONG_LINE = 2000
_MODULES = (
    *("", ".nn.functional", ".linalg", ".fft", ".signal", ".vision.ops", ".geometric"),
    *(".incubate.nn.functional", "._C_ops"),
)
_OPERATORS = set(
    """getitem setitem add radd sub rsub mul rmul truediv rtruediv floordiv mod pow rpow matmul neg abs invert and or
    xor eq ne lt le gt ge bool float int array str repr""".split()  # noqa: SIM905
)
# These compute nothing, or run the caller's own code.
_NO_OP = re.compile(
    r"(is|in|get|set|enable|disable|register|check|clear|retain|create|manual)_.*|.*_(dlpack|grad|guard)|[if]info"
    r"|seed|save|load|summary|flops|batch|n?dim(ension)?|element_size|data_ptr|value|apply_?"
)


def _targets(paddle: Any) -> Iterator[tuple[Any, str, str]]:
    """What holds each function, its name there, and its whole name."""
    for suffix in _MODULES:
        module = sys.modules.get(f"paddle{suffix}")
        for name in dir(module) if module else ():
            if inspect.isroutine(getattr(module, name)):
                yield module, name, f"paddle{suffix}.{name}"
    for name in dir(paddle.Tensor):
        method = inspect.getattr_static(paddle.Tensor, name)
        if inspect.isroutine(method) and not isinstance(method, (staticmethod, classmethod)):
            yield paddle.Tensor, name, f"paddle.Tensor.{name}"
    if hasattr(paddle, "autograd"):
        yield paddle.autograd, "backward", "paddle.autograd.backward"


class Tracer:
    def __init__(self, paddle: Any, request: dict[str, Any]) -> None:
        self._paddle, self._request, self._views = paddle, request, Views()
        self._count, self._is_inside = 0, False
        self._swap = Swap(request) if "swaps" in request else None
        self._known: set[str] = set()
        self._owner = os.getpid(), threading.get_ident()
        self._is_eager = getattr(paddle, "in_dynamic_mode", lambda: True)
        self._own = (
            os.path.dirname(os.path.dirname(__file__)),
            *getattr(paddle, "__path__", [paddle.__file__]),
        )

    def install(self) -> None:
        for seed in (self._paddle.seed, np.random.seed, random.seed):
            seed(0)
        for holder, name, api in list(_targets(self._paddle)):
            is_operator = name.startswith("__") and name[2:-2] in _OPERATORS
            if is_operator or not (name.startswith("_") or _NO_OP.fullmatch(name)):
                setattr(holder, name, self._wrapped(getattr(holder, name), api))

    def _wrapped(self, function: Callable[..., Any], api: str) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            # Other threads and forked loaders make their calls in no fixed order.
            if self._is_inside or self._owner != (os.getpid(), threading.get_ident()) or not self._is_eager():
                return function(*args, **kwargs)
            self._is_inside = True
            try:
                return self._traced(function, calls.Call(api, args, kwargs))
            finally:
                self._is_inside = False

        return wrapper

    def _caller(self) -> tuple[str, int]:
        """The innermost line of the user's, or else of another package."""
        frame: Any = sys._getframe()
        places = []
        while frame:
            path = frame.f_code.co_filename
            if not path.startswith((*self._own, "<")):
                places.append((path, frame.f_lineno))
                if not path.startswith((sys.prefix, sys.base_prefix + os.sep + "lib")):
                    return places[-1]
            frame = frame.f_back
        return places[0] if places else ("", 0)

    def _place(self) -> str:
        path, number = self._caller()
        if "site-packages" in path:
            return f"{path.rpartition('site-packages' + os.sep)[2]}:{number}"
        return f"{os.path.relpath(path, self._request['cwd']) if os.path.isabs(path) else path}:{number}"

    def _prints(self, values: list[Any]) -> list[str]:
        names = []
        for value in values:
            try:
                name, print_ = tensors.printed(value)
            except OSError:  # CUDA reports a kernel's error at the next read
                raise
            except Exception:  # such as a sparse tensor
                name, print_ = "unread", {"kind": "unread", "sample": [], "atol": 0, "rtol": 0}
            if name not in self._known:
                self._known.add(name)
                hook.record(print=name, **print_)
            names.append(name)
        return names

    def _traced(self, function: Callable[..., Any], call: calls.Call) -> Any:
        hook.begin()
        self._count += 1
        at, mode = [hook.process, self._count], self._request["mode"]

        def make() -> Any:
            return function(*call.args, **call.kwargs)

        if mode == "capture":
            if at == self._request["at"]:
                self._capture(call)
            return self._views.noted(call, make())
        if self._swap:
            if mode == "swap" and self._count <= MOST_CALLS:
                hook.record(made=1)
            return self._swap.made(function, call, self._place())
        if self._count > MOST_CALLS:
            if self._count == MOST_CALLS + 1:
                hook.record(overflow=True)
            return make()
        given = tensors.arrays_in((call.args, call.kwargs))
        line = tensors.line(call.api, call.args, call.kwargs)
        line = line if len(line) < _LONG_LINE else f"{zlib.crc32(line.encode()):x}"
        hook.record(start=at, api=call.api, place=self._place(), line=line, inputs=self._prints(given))
        if mode == "gradients":
            self._ended(at, lambda: self._gradients(function, call), lambda found: found, is_aside=True)
            return make()
        return self._ended(
            at, make, lambda found: given[:1] if call.is_in_place else tensors.results_in(found)
        )

    def _ended(
        self, at: list[int], make: Callable[[], Any], results: Callable[[Any], Any], is_aside: bool = False
    ) -> Any:
        """Make a call and record its end. The error of one that `is_aside` is kept from the program."""
        try:
            found = make()
            hook.record(end=at, outputs=self._prints(results(found)))
        except Exception as error:
            hook.record(end=at, raised=type(error).__name__)
            if is_aside:
                return None
            raise
        return found

    def _gradients(self, function: Callable[..., Any], call: calls.Call) -> list[Any]:
        """The gradients of the call alone, on copies of its inputs."""
        copies: dict[int, Any] = {}
        tracked = []

        def copy(value: Any) -> Any:
            if not tensors.is_tensor(value):
                return value
            if id(value) not in copies:
                # A copy would lose a view's strides, which may be what matters.
                leaf = value.detach().clone() if value.is_contiguous() or call.is_in_place else value.detach()
                leaf.stop_gradient = value.stop_gradient
                tracked.extend([] if value.stop_gradient else [leaf])
                copies[id(value)] = leaf.clone() if call.is_in_place else leaf
            return copies[id(value)]

        wanted = [value for value in tensors.leaves((call.args, call.kwargs)) if tensors.is_tensor(value)]
        is_skipped = call.is_backward or call.is_random or not self._paddle.is_grad_enabled()
        if is_skipped or all(value.stop_gradient for value in wanted):
            return []
        args, kwargs = tensors.mapped((call.args, call.kwargs), copy)
        found = function(*args, **kwargs)
        ends = op_run.ends(tensors.leaves(args[0] if call.is_in_place else found))
        if not ends:
            return []
        op_run.backward(ends)
        return [np.zeros(0) if leaf.grad is None else leaf.grad for leaf in tracked]

    def _capture(self, call: calls.Call) -> None:
        """Record the call as scripts, and end the program."""
        try:
            recipes = [
                Recipe(call, self._views, self._request["gradients"], is_real) for is_real in (False, True)
            ]
            scripts = [recipe.scripts() for recipe in recipes if recipe.is_small]
            hook.record(api=call.api, code=linecache.getline(*self._caller()).strip(), scripts=scripts)
        finally:
            os._exit(0)
