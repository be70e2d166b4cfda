"""Two small models, built on each build from the same seeded weights and exported for inference."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import references

_BATCH, _TOKENS, _WIDTH, _HEADS, _VOCABULARY = 40, 128, 64, 4, 1000


class _References:
    """Stands for one of Paddle's modules."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return references.BUILT_IN[f"{self._module}.{name}"]


class _Graph:
    """What a model is built with: the references, in float64."""

    def __init__(self) -> None:
        self.rng = np.random.RandomState(0)
        self.layers: dict[str, Any] = {}

    def modules(self) -> tuple[Any, Any]:
        return _References("paddle"), _References("paddle.nn.functional")

    def parameter(self, start: Any) -> Any:
        return start.astype("float64")

    def weight(self, *shape: int, scale: float, mean: float = 0.0) -> Any:
        return self.parameter(self.rng.normal(mean, scale, shape).astype("float32"))

    def tap(self, name: str, value: Any) -> Any:
        self.layers[name] = value
        return value


class _PaddleGraph(_Graph):
    def modules(self) -> tuple[Any, Any]:
        import paddle

        return paddle, paddle.nn.functional

    def parameter(self, start: Any) -> Any:
        import paddle

        assign = paddle.nn.initializer.Assign(start)
        return paddle.static.create_parameter(list(start.shape), "float32", default_initializer=assign)


def _encoder(graph: _Graph, tokens: Any, segments: Any) -> Any:
    """A sentence-pair classifier shaped like AFQMC: 40 pairs of 128 tokens give 80 logits."""
    paddle, functional = graph.modules()

    def linear(x: Any, inputs: int, outputs: int) -> Any:
        return paddle.matmul(x, graph.weight(inputs, outputs, scale=inputs**-0.5)) + graph.weight(
            outputs, scale=0.1
        )

    def norm(x: Any) -> Any:
        gain, bias = graph.weight(_WIDTH, scale=0.1, mean=1), graph.weight(_WIDTH, scale=0.1)
        return functional.layer_norm(x, _WIDTH, gain, bias)

    def heads(x: Any) -> Any:
        split = paddle.reshape(linear(x, _WIDTH, _WIDTH), [0, 0, _HEADS, _WIDTH // _HEADS])
        return paddle.transpose(split, [0, 2, 1, 3])

    x = functional.embedding(tokens, graph.weight(_VOCABULARY, _WIDTH, scale=1))
    x = (
        x
        + functional.embedding(segments, graph.weight(2, _WIDTH, scale=1))
        + graph.weight(_TOKENS, _WIDTH, scale=1)
    )
    x = graph.tap("embedding LayerNorm", norm(graph.tap("embedding", x)))
    for block in ("block 1", "block 2"):
        scores = paddle.matmul(heads(x) * (_WIDTH // _HEADS) ** -0.5, heads(x), transpose_y=True)
        weights = graph.tap(
            f"{block} Softmax", functional.softmax(graph.tap(f"{block} attention scores", scores))
        )
        mixed = paddle.reshape(
            paddle.transpose(paddle.matmul(weights, heads(x)), [0, 2, 1, 3]), [0, 0, _WIDTH]
        )
        attended = graph.tap(f"{block} attention output", linear(mixed, _WIDTH, _WIDTH))
        x = graph.tap(f"{block} attention LayerNorm", norm(x + attended))
        wide = graph.tap(f"{block} feed-forward input", linear(x, _WIDTH, 2 * _WIDTH))
        wide = graph.tap(f"{block} GELU", functional.gelu(wide))
        narrow = graph.tap(f"{block} feed-forward output", linear(wide, 2 * _WIDTH, _WIDTH))
        x = graph.tap(f"{block} output LayerNorm", norm(x + narrow))
    return linear(graph.tap("pooler Tanh", paddle.tanh(linear(x[:, 0], _WIDTH, _WIDTH))), _WIDTH, 2)


def _detector(graph: _Graph, image: Any) -> Any:
    """A feature pyramid that ends in a text probability for each pixel, like an OCR detector."""
    paddle, functional = graph.modules()

    def conv(name: str, x: Any, inputs: int, outputs: int, stride: int = 1) -> Any:
        kernel = graph.weight(outputs, inputs, 3, 3, scale=(inputs * 9) ** -0.5)
        return graph.tap(
            f"{name} Conv2D", functional.conv2d(x, kernel, graph.weight(outputs, scale=0.1), stride, 1)
        )

    fine = graph.tap("stem Hardswish", functional.hardswish(conv("stem", image, 3, 8, stride=2)))
    coarse = graph.tap("stage ReLU", functional.relu(conv("stage", fine, 8, 16, stride=2)))
    raised = graph.tap("neck Upsample", functional.interpolate(conv("neck", coarse, 16, 8), scale_factor=2.0))
    head = graph.tap("head ReLU", functional.relu(conv("head", paddle.concat([fine, raised], axis=1), 16, 8)))
    full = functional.conv2d_transpose(head, graph.weight(8, 1, 2, 2, scale=0.5), stride=2)
    return functional.sigmoid(graph.tap("head Conv2DTranspose", full))


def inputs(model: str) -> dict[str, Any]:
    rng = np.random.RandomState(1)
    if model == "detector":
        return {"image": rng.normal(size=(2, 3, 64, 64)).astype("float32")}
    second_sentence = np.arange(_TOKENS) >= rng.randint(20, 100, (_BATCH, 1))
    tokens = rng.randint(_VOCABULARY, size=(_BATCH, _TOKENS))
    return {"tokens": tokens.astype("int64"), "segments": second_sentence.astype("int64")}


def in_numpy(model: str) -> Any:
    """The model's output, without Paddle."""
    return (_encoder if model == "encoder" else _detector)(_Graph(), *inputs(model).values())


def export(model: str, stem: str, with_layers: bool) -> list[str]:
    """Save the model, and return the names of its outputs. Exposing layers keeps them from being fused."""
    import paddle

    paddle.enable_static()
    try:
        main, startup, graph = paddle.static.Program(), paddle.static.Program(), _PaddleGraph()
        with paddle.static.program_guard(main, startup):
            feeds = [paddle.static.data(name, x.shape, x.dtype.name) for name, x in inputs(model).items()]
            output = _encoder(graph, *feeds) if model == "encoder" else _detector(graph, *feeds)
            outputs = graph.layers if with_layers else {"output": output}
            executor = paddle.static.Executor(paddle.CPUPlace())
            executor.run(startup)
            paddle.static.save_inference_model(stem, feeds, list(outputs.values()), executor, program=main)
        return list(outputs)
    finally:
        paddle.disable_static()
