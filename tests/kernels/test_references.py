"""The references where Paddle means something else than NumPy's function of that name, and our inputs."""

import re
from pathlib import Path

import numpy as np
import pytest
from world import ROOT

from wheelhound.bisect.search.values import numbers
from wheelhound.kernels import memory, op_referee, references, tolerances
from wheelhound.kernels.calls import parse
from wheelhound.kernels.op_inputs import with_inputs
from wheelhound.kernels.references.arguments import NoOpinion
from wheelhound.kernels.samples import sample

V, M = np.array([1.0, 2.0, 4.0]), np.arange(6.0).reshape(2, 3)
SPEC = {"memory": None, "references": None, "device": "cpu"}


@pytest.mark.parametrize(
    ("api", "arguments", "expected"),
    [
        ("paddle.std", [V], np.sqrt(7 / 3)),
        ("paddle.Tensor.sum", [M, []], 15),
        ("paddle.sum", [np.array(3.0), -1], 3),
        ("paddle.reshape", [M, [0, -1, 1]], M[..., None]),
        ("paddle.squeeze", [M, 0], M),
        ("paddle.Tensor.__rsub__", [V, 1], [0, -1, -3]),
        ("paddle.Tensor.tanh_", [V], np.tanh(V)),
        ("paddle.Tensor.inverse", [np.diag(V)], np.diag(1 / V)),
        ("paddle.linalg.norm", [M, 1], 15),
        ("paddle.dot", [M, M], [5, 50]),
        ("paddle.scatter", [V, np.array([0, 0]), V[1:], False], [6, 2, 4]),
        ("paddle.nn.functional.pad", [M, [1, 0, 0, 0]], np.vstack([[0, 0, 0], M])),
        ("paddle.nn.functional.smooth_l1_loss", [V, V * 0, "none", 2.0], [0.5, 2, 6]),
        ("paddle.nn.functional.avg_pool1d", [V[None, None], 2, 2, 1], [[[1, 3]]]),
        ("paddle.nn.functional.conv1d", [V[None, None], np.array([[[1.0, -1.0]]])], [[[-1, -2]]]),
    ],
)
def test_paddles_meaning(api, arguments, expected):
    found = references.find(api)(*arguments)
    assert np.shape(found) == np.shape(expected)
    assert np.allclose(found, expected)


def test_what_is_left_open():
    assert references.find("paddle.argsort")(np.array([1, 1])) is None
    assert references.find("paddle.linalg.lstsq")(M.T, M.T)[1:] == (None, None, None)
    with pytest.raises(NoOpinion):
        references.find("paddle.scatter")(V, np.array([0, 0]), V[1:])


def test_an_invalid_input_is_rejected_and_an_unknown_argument_is_not():
    line = 'paddle.concat(list[Tensor([2, 3],"float32"),Tensor([2, 4],"float32"),], {})'
    assert "ValueError" in op_referee.examine(line.format("0"), {}, SPEC)["details"]["rejection"]
    assert op_referee.examine(line.format("new_option=1"), {}, SPEC) == {}
    assert op_referee.examine(line.format("1, None"), {}, SPEC)["values"][0]["shape"] == [2, 7]


def test_slack_grows_with_the_inputs_rounding_error():
    def slack(dtype):
        (found,) = op_referee.examine(f'paddle.exp(Tensor([50],"{dtype}"))', {}, SPEC)["values"]
        return numbers(found["slack"]).max()

    assert slack("float64") < 1e-14 < slack("float32") < 1e-5 < slack("float16") < 1e-2


def test_the_manual_names_every_reference():
    text = (ROOT / "docs/references.md").read_text()
    listed = {
        f"{module}.{name}"
        for module, names in re.findall(r"(?m)^\| `(paddle[\w.]*)` \| (.*) \|$", text)
        for name in re.findall(r"`(\w+)`", names)
    }
    assert listed == set(references.BUILT_IN)


def data(line):
    return [
        leaf.data
        for leaf in with_inputs(parse(line.replace("T(", "Tensor("))).leaves()
        if hasattr(leaf, "data")
    ]


@pytest.mark.parametrize(
    ("line", "is_valid"),
    [
        ('paddle.linalg.pinv(T([3,3],"complex64"), hermitian=True)', lambda x: np.allclose(x, x.conj().T)),
        ('paddle.gammainc(T([9],"float32"), T([9],"float32"))', lambda x, y: min(*x, *y) > 0),
        ('paddle.take(T([2],"float32"), T([50],"int64"))', lambda _, index: index.max() < 2),
        ('paddle.scatter_nd(T([50,2],"int64"), T([50],"float32"), [2,3])', lambda at, _: (at < [2, 3]).all()),
        (
            'paddle.geometric.segment_sum(T([9],"float32"), T([9],"int32"))',
            lambda _, ids: all(np.diff(ids) >= 0),
        ),
        (
            'paddle.geometric.send_u_recv(T([3,2],"float32"), T([40],"int32"), T([40],"int32"), "sum", 2)',
            lambda _, sources, targets: (sources.max(), targets.max()) == (2, 1),
        ),
        (
            'paddle.vision.ops.roi_pool(T([2,1,8,8],"float32"), T([5,4],"float32"), T([2],"int32"), 2)',
            lambda _, boxes, counts: counts.sum() == 5 and (boxes[:, :2] < boxes[:, 2:]).all(),
        ),
        (
            'paddle.index_put(T([9,2],"float32"), tuple(T([9],"bool"),), T([4,2],"float32"))',
            lambda _, mask, value: mask.sum() == len(value),
        ),
        (
            'paddle.max(T([2,2,2],"float32"), list[0,T([1],"int64"),T([1],"int64"),])',
            lambda _, a, b: [*a, *b] == [1, 2],
        ),
    ],
)
def test_inputs_suit_the_op(line, is_valid):
    assert is_valid(*data(line))


def test_a_big_tensor_is_sampled_up_to_its_last_element():
    (x,) = data('paddle.abs(T([5000000],"int8"))')
    x[-1] = 100
    assert (len(sample(x)), sample(x)[-1]) == (1024, 100)
    assert memory.needed(parse('paddle.abs(Tensor([4294967297],"float16"))')) == 16 * 4294967297
    assert 0 < memory.of_machine() <= int(Path("/proc/meminfo").read_text().split()[1]) * 1024


@pytest.mark.parametrize(
    ("backend", "scale", "moved", "expected"),
    [
        ("cpu", 100, 0, 1e-3),
        ("cpu", 1e-6, 0, 1e-11),
        ("cpu", 1e-6, None, 1e-5),
        ("onednn", 1, 1e-5, 3e-4),
        ("trt_fp16", 10, 0, 0.1),
    ],
)
def test_a_models_tolerance(backend, scale, moved, expected):
    output = np.full(20, scale, "float64")
    assert tolerances.measured(backend, output, None if moved is None else output + moved) == pytest.approx(
        expected
    )
