"""Parse and print op calls in PaddleAPITest's one-call-a-line format. Needs neither NumPy nor Paddle."""

from __future__ import annotations

import json
import math
import re
from dataclasses import dataclass
from typing import Any, Callable, Iterator

MAX_NESTING = 32
MAX_LINE = 100_000
MAX_ELEMENTS = 1 << 62
DTYPES = (
    *("bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"),
    *("complex64", "complex128"),
)
_TOKEN = re.compile(
    r"""\s*(?:(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<name>-?[A-Za-z_][\w.]*)"""
    r"""|(?P<string>"[^"]*"|'[^']*')|(?P<mark>\S))""",
    re.ASCII,
)
_CONSTANTS = {"True": True, "False": False, "None": None, "Ellipsis": ..., "nan": math.nan, "inf": math.inf}
VAR_TYPES = {"fp16": "float16", "bf16": "bfloat16", "fp32": "float32", "fp64": "float64", "bool_": "bool"}
RANDOM = {
    *("bernoulli", "poisson", "multinomial", "normal", "uniform", "rand", "randn", "randint", "randint_like"),
    *(
        "randperm",
        "standard_normal",
        "standard_gamma",
        "exponential_",
        "uniform_",
        "normal_",
        "gumbel_softmax",
    ),
    *("dropout", "dropout2d", "dropout3d", "alpha_dropout", "rrelu", "class_center_sample"),
    *("bernoulli_", "binomial", "geometric_", "feature_alpha_dropout", "fused_dropout_add"),
}
# What else a trace meets that gives other numbers each time: initialisers' own ops, and memory as it was found.
_UNREPEATABLE = re.compile("gaussian|uniform|rand|^empty")


class BadCall(ValueError):
    pass


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    dtype: str


@dataclass(frozen=True)
class Dtype:
    name: str
    numpy: bool = False


@dataclass(frozen=True)
class Call:
    api: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def op(self) -> str:
        return self.api.rpartition(".")[2]

    def map(self, change: Callable[[Any], Any]) -> Call:
        """The call with `change` applied to every value that is not a list or tuple, left to right."""

        def walk(value: Any) -> Any:
            return type(value)(map(walk, value)) if type(value) in (list, tuple) else change(value)

        return Call(self.api, walk(self.args), {name: walk(value) for name, value in self.kwargs.items()})

    @property
    def is_in_place(self) -> bool:
        return self.op == "__setitem__" or (self.op.endswith("_") and not self.op.endswith("__"))

    @property
    def is_random(self) -> bool:
        return self.op in RANDOM or bool(_UNREPEATABLE.search(self.op))

    @property
    def is_backward(self) -> bool:
        return self.op in ("backward", "grad")

    def leaves(self) -> list[Any]:
        """Every value that is not a list or tuple, left to right."""
        found: list[Any] = []
        self.map(found.append)
        return found

    def tensors(self) -> list[Tensor]:
        return [leaf for leaf in self.leaves() if isinstance(leaf, Tensor)]

    def __str__(self) -> str:
        parts = [*map(_text, self.args), *(f"{name}={_text(value)}" for name, value in self.kwargs.items())]
        return f"{self.api}({''.join(part + ', ' for part in parts)})"


def _text(value: Any) -> str:
    if isinstance(value, Tensor):
        return f'Tensor({list(value.shape)},"{value.dtype}")'
    if isinstance(value, Dtype):
        return f"type(numpy.{value.name})" if value.numpy else f"Dtype({value.name})"
    if isinstance(value, (list, tuple)):
        items = "".join(_text(item) + "," for item in value)
        return f"list[{items}]" if isinstance(value, list) else f"tuple({items})"
    if isinstance(value, slice):
        return f"slice({_text(value.start)},{_text(value.stop)},{_text(value.step)})"
    if isinstance(value, complex):
        return f"complex({_text(value.real)},{_text(value.imag)})"
    if isinstance(value, str):
        return f"'{value}'" if '"' in value else f'"{value}"'
    return repr(value).replace("inf", "math.inf")


class _Parser:
    def __init__(self, line: str) -> None:
        self._tokens = [
            (m.lastgroup, m[m.lastgroup or 0], m.start(m.lastgroup or 0)) for m in _TOKEN.finditer(line)
        ]
        self._tokens += [("end", "", len(line))] * 2
        self._at = self._depth = 0

    def _fail(self, wanted: str, back: int = 0) -> BadCall:
        _, text, column = self._tokens[self._at - back]
        return BadCall(
            f"expected {wanted} at column {column + 1}, found {json.dumps(text[:20]) if text else 'the end'}"
        )

    def _accept(self, mark: str) -> bool:
        found = self._tokens[self._at][:2] == ("mark", mark)
        self._at += found
        return found

    def _expect(self, mark: str) -> None:
        if not self._accept(mark):
            raise self._fail(mark)

    def _items(self, closer: str) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise BadCall(f"values nest deeper than the limit of {MAX_NESTING}")
        while not self._accept(closer):
            yield
            if not self._accept(","):
                self._expect(closer)
                break
        self._depth -= 1

    def _list(self, closer: str) -> list[Any]:
        return [self._value() for _ in self._items(closer)]

    def call(self) -> Call:
        kind, api, _ = self._tokens[0]
        if kind != "name" or not re.fullmatch(r"paddle(\.[A-Za-z]\w*)+|paddle\.Tensor\.__[a-z]+__", api):
            raise self._fail("a public name such as paddle.add")
        self._at = 1
        self._expect("(")
        args, kwargs = [], {}
        for _ in self._items(")"):
            kind, name, _column = self._tokens[self._at]
            if kind == "name" and name.isidentifier() and self._tokens[self._at + 1][1] == "=":
                self._at += 2
                kwargs[name] = self._value()
            else:
                args.append(self._value())
        if self._tokens[self._at][0] != "end":
            raise self._fail("the end of the line")
        return Call(api, tuple(args), kwargs)

    def _value(self) -> Any:
        if self._accept("["):
            return self._list("]")
        kind, text, _ = self._tokens[self._at]
        if kind not in ("number", "string", "name") or (kind == "number" and len(text) > 400):
            raise self._fail("a value")
        self._at += 1
        if kind == "number":
            return int(text) if text.lstrip("+-").isdigit() else float(text)
        if kind == "string":
            return text[1:-1]
        constant = re.sub(r"^-?(math\.)?", "", text)
        if constant in _CONSTANTS and (text[0] != "-" or constant in ("inf", "nan")):
            return -float(constant) if text[0] == "-" else _CONSTANTS[constant]
        if text == "list":
            self._expect("[")
            return self._list("]")
        if text in ("Dtype", "VarType", "type"):
            self._expect("(")
            name = self._dtype(self._tokens[self._at][1])
            self._at += 1
            self._expect(")")
            return Dtype(name, numpy=text == "type")
        if text not in ("Tensor", "tuple", "slice", "complex"):
            raise self._fail("a value", back=1)
        self._expect("(")
        return self._construct(text, self._list(")"))

    def _dtype(self, text: str) -> str:
        name = text.rpartition(".")[2].lower()
        name = VAR_TYPES.get(name, name)
        if name not in DTYPES:
            raise BadCall(f"unknown dtype {json.dumps(text[:20])}")
        return name

    def _construct(self, kind: str, items: list[Any]) -> Any:
        types = [type(item) for item in items]
        if kind == "tuple":
            return tuple(items)
        if kind == "slice" and 1 <= len(items) <= 3 and set(types) <= {int, type(None)}:
            return slice(*items)
        if (
            kind == "complex"
            and len(items) == 2
            and all(t is float or (t is int and abs(i) < 1e300) for t, i in zip(types, items))
        ):
            return complex(*items)
        if kind == "Tensor" and types == [list, str] and all(type(n) is int and n >= 0 for n in items[0]):
            tensor = Tensor(tuple(items[0]), self._dtype(items[1]))
            if len(tensor.shape) > MAX_NESTING or elements(tensor) > MAX_ELEMENTS:
                raise BadCall(f"a tensor is over the limit of {MAX_ELEMENTS:,} elements")
            return tensor
        raise BadCall(
            f'wrong arguments to {kind}; write Tensor([2, 3],"float32"), slice(1,None,2) or complex(1,2)'
        )


def elements(tensor: Tensor) -> int:
    count = 1
    for size in tensor.shape:
        count *= size
    return count


def parse(line: str) -> Call:
    if len(line) > MAX_LINE:
        raise BadCall(f"the line is over the limit of {MAX_LINE:,} characters")
    return _Parser(line.strip()).call()


def smaller(call: Call) -> list[Call]:
    """Simpler variants, to shrink a failing call. Equal sizes change together, so shapes keep fitting."""

    def reshaped(change: Callable[[tuple[int, ...]], tuple[int, ...]]) -> Call:
        return call.map(lambda v: Tensor(change(v.shape), v.dtype) if isinstance(v, Tensor) else v)

    def resized(old: int, new: int) -> Call:
        return reshaped(lambda shape: tuple(new if size == old else size for size in shape))

    sizes = sorted({size for tensor in call.tensors() for size in tensor.shape if size > 1}, reverse=True)
    variants = [
        reshaped(lambda shape: tuple(min(size, 1) for size in shape)),
        reshaped(lambda shape: shape[1:]),
    ]
    variants += [reshaped(lambda shape: tuple(min(size, 2) for size in shape))]
    variants += [resized(size, new) for size in sizes[:4] for new in (1, 2, size // 2)]
    variants += [
        Call(call.api, call.args, {k: v for k, v in call.kwargs.items() if k != name}) for name in call.kwargs
    ]
    distinct = {str(variant): variant for variant in variants if weight(variant) < weight(call)}
    return sorted(distinct.values(), key=weight)


def weight(call: Call) -> tuple[int, int]:
    return sum(map(elements, call.tensors())), len(str(call))
