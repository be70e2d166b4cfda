"""Keep what some calls give on one side, and put that in the place of what they give on the other.

A call that differs is the cause of a failure only if the failure then goes away.
"""

from __future__ import annotations

import base64
import builtins
import functools
import json
import os
from collections import Counter
from typing import Any, Callable

import numpy as np

from .. import calls
from ..op_run import as_numpy
from . import hook, tensors

_MOST_BYTES = 4_000_000  # they travel through standard output


def _is_close(value: Any, theirs: dict[str, Any]) -> bool:
    own = tensors.printed(value)[1]
    return own["kind"] == theirs["kind"] and bool(
        np.allclose(own["sample"], theirs["sample"], theirs["rtol"], theirs["atol"], equal_nan=True)
    )


def _unpacked(packed: Any, own: Any = None) -> Any:
    """A kept leaf, in the graph where the side's `own` is. If they are equal, that stays: it may be a view."""
    import paddle

    if not isinstance(packed, dict):
        return packed
    array = np.frombuffer(base64.b64decode(packed["data"]), packed["stored"]).reshape(packed["shape"]).copy()
    if not packed["dtype"]:
        return array
    tensor = paddle.to_tensor(array).astype(packed["dtype"])
    if not tensors.is_tensor(own) or (own.shape, own.dtype) != (tensor.shape, tensor.dtype):
        return tensor
    if np.array_equal(as_numpy(own), array):
        return own
    return tensor if own.stop_gradient else tensor + (own - own.detach())


def _with_hooks(call: calls.Call, on_gradient: Callable[[int, Any], Any]) -> tuple[Any, Any]:
    """The call's arguments, with a hook on the gradient that each gets from this call alone."""
    seen: list[Any] = []

    def hooked(value: Any) -> Any:
        if not tensors.is_tensor(value) or value.stop_gradient:
            return value
        seen.append(value if call.is_in_place and value is call.args[0] else value.clone())
        seen[-1].register_hook(functools.partial(on_gradient, len(seen)))
        return seen[-1]

    args, kwargs = tensors.mapped((call.args, call.kwargs), hooked)
    return args, kwargs


class Swap:
    """The request's `swaps` each have a `place`, an `api`, and whether it is their `gradients` or it `fails`."""

    def __init__(self, request: dict[str, Any]) -> None:
        self._swaps = {(each["place"], each["api"]): each for each in request["swaps"]}
        self._is_keeping, self._room = request["mode"] == "keep", _MOST_BYTES
        self._counts: Counter[str] = Counter()
        self._kept: dict[str, Any] = {}
        if not self._is_keeping:
            with open(os.environ["WHEELHOUND_SCRIPT"]) as stream:
                self._kept = json.load(stream)

    def made(self, function: Callable[..., Any], call: calls.Call, place: str) -> Any:
        swap = self._swaps.get((place, call.api))
        if not swap:
            return function(*call.args, **call.kwargs)
        name = f"{hook.process} {place} {call.api}"
        self._counts[name] += 1
        key, given = f"{name} {self._counts[name]}", tensors.arrays_in((call.args, call.kwargs))
        if self._is_keeping:
            self._keep(f"{key} inputs", lambda: [tensors.printed(value)[1] for value in given])
        else:
            theirs = self._kept.get(f"{key} inputs")
            # To swap what came of other inputs would hide the call that spoilt those.
            if theirs is None or len(theirs) != len(given) or not all(map(_is_close, given, theirs)):
                return function(*call.args, **call.kwargs)
        if swap["gradients"]:
            args, kwargs = _with_hooks(call, functools.partial(self._gradient, key))
            return function(*args, **kwargs)
        if self._is_keeping:
            return self._kept_result(key, function, call)
        return self._their_result(key, function, call, swap["fails"])

    def _packed(self, leaf: Any) -> Any:
        if not tensors.arrays_in(leaf):
            return leaf.item() if isinstance(leaf, np.generic) else leaf
        array = as_numpy(leaf)
        return {
            "data": base64.b64encode(array.tobytes()).decode(),
            "stored": array.dtype.name,
            "shape": array.shape,
            "dtype": tensors.dtype_name(leaf.dtype) if tensors.is_tensor(leaf) else None,
        }

    def _keep(self, key: str, value: Callable[[], Any]) -> None:
        if self._room < 0:
            return
        try:
            kept = value()
            self._room -= len(json.dumps(kept))
        except (TypeError, ValueError):  # it is neither an array nor a plain value
            self._room = -1
        if self._room < 0:
            hook.record(overflow=True)
        else:
            hook.record(key=key, kept=kept)

    def _gradient(self, key: str, number: int, gradient: Any) -> Any:
        if self._is_keeping:
            self._keep(f"{key} gradient {number}", lambda: self._packed(gradient))
            return gradient
        kept = self._kept.get(f"{key} gradient {number}")
        return _unpacked(kept) if kept else gradient

    def _kept_result(self, key: str, function: Callable[..., Any], call: calls.Call) -> Any:
        try:
            found = function(*call.args, **call.kwargs)
        except Exception as error:
            raised = {"raised": type(error).__name__, "message": str(error)}
            self._keep(key, lambda: raised)
            raise
        result = call.args[0] if call.is_in_place else found
        self._keep(key, lambda: {"leaves": list(map(self._packed, tensors.leaves(result)))})
        return found

    def _their_result(self, key: str, function: Callable[..., Any], call: calls.Call, fails: bool) -> Any:
        import paddle

        kept = self._kept.get(key, {})
        if "raised" in kept:
            raise getattr(builtins, kept["raised"], RuntimeError)(kept["message"])
        own = None if fails and kept else function(*call.args, **call.kwargs)
        if not kept:
            return own
        if call.is_in_place:
            with paddle.no_grad():
                paddle.assign(_unpacked(kept["leaves"][0]), call.args[0])
            return call.args[0]
        if len(tensors.leaves(own)) != len(kept["leaves"]):
            return list(map(_unpacked, kept["leaves"]))
        leaves = iter(kept["leaves"])
        theirs = tensors.mapped(own, lambda leaf: _unpacked(next(leaves), leaf))
        named: Any = type(own)
        return named(*theirs) if hasattr(own, "_fields") else theirs
