"""The op format, the NumPy references, and the op suite on a stand-in for Paddle."""

import ast
import random
import sys
from pathlib import Path

import numpy as np
import pytest
from world import DATA, prs, wheelhound

from wheelhound import kernels
from wheelhound.kernels import attention, calls, checks
from wheelhound.kernels.accuracy import guilty_pass
from wheelhound.kernels.calls import BadCall, Call, Dtype, Tensor, parse
from wheelhound.kernels.op_inputs import with_inputs

KERNELS = Path(kernels.__file__).parent
LINES = (KERNELS / "op_calls.txt").read_text().splitlines()[1:]
PADDLE = (DATA / "fake_paddle.py").read_text()


def test_parse():
    line = 'paddle.f(Tensor([2, 0],"int64"), tuple(slice(1,None,2),-1,), '
    line += 'a=list[1e-3,"x,)",], b=VarType(FP32), c=-math.inf)'
    arguments = (Tensor((2, 0), "int64"), (slice(1, None, 2), -1))
    assert parse(line) == Call(
        "paddle.f", arguments, {"a": [0.001, "x,)"], "b": Dtype("float32"), "c": -np.inf}
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("os.system('x')", "a public name"),
        ("paddle.tensor.__builtins__.eval('1')", "a public name"),
        ("paddle.abs(__import__('os'))", "a value at column 12"),
        ("paddle.abs(1", "found the end"),
        ("paddle.abs(1) + 1", "the end of the line"),
        ('paddle.abs(Tensor([2],"float99"))', "unknown dtype"),
        ('paddle.abs(Tensor([-1],"float32"))', "wrong arguments"),
        ('paddle.abs(Tensor([99999999999,99999999999],"bool"))', "over the limit"),
        ("paddle.abs(" + "list[" * 5000, "nest deeper"),
        ("paddle.abs(Dtype(", "unknown dtype"),
    ],
)
def test_bad_lines(line, message):
    with pytest.raises(BadCall, match=message):
        parse(line)


@pytest.mark.parametrize("seed", range(10))
def test_a_mutated_line_is_refused_or_prints_back_as_itself(seed):
    rng = random.Random(seed)
    for line in LINES:
        at = rng.randrange(len(line))
        try:
            call = parse(line[:at] + rng.choice(["", *'()[],="-.e1 ']) + line[at + rng.randrange(3) :])
        except BadCall:
            continue
        assert str(parse(str(call))) == str(call)
        assert all(calls.weight(variant) < calls.weight(call) for variant in calls.smaller(call))


def test_inputs_are_seeded_and_valid():
    call = parse('paddle.gather(Tensor([9, 3],"float32"), Tensor([500],"int64"), axis=1)')
    first, second = with_inputs(call), with_inputs(call)
    assert np.array_equal(first.args[0].data, second.args[0].data)
    assert set(first.args[1].data) == {0, 1, 2}
    assert (
        np.linalg.eigvalsh(
            with_inputs(parse('paddle.linalg.cholesky(Tensor([6, 6],"float64"))')).args[0].data
        ).min()
        > 0
    )


@pytest.mark.parametrize(
    ("got", "message"), [([1, np.nan], "diff count:1 max:nan"), ([[1, 2]], "shape"), ([1, 3], "max:1 ")]
)
def test_a_nan_or_a_wrong_shape_fails(got, message):
    with pytest.raises(AssertionError, match=message):
        checks.assert_close(got, [1, 2], 0.4)


@pytest.mark.parametrize("head_dim", [32, 64, 96, 128])
@pytest.mark.parametrize(("phase", "tokens"), [("prefill", 103), ("decode", 2)])
def test_paged_attention_equals_dense(phase, tokens, head_dim):
    arguments, want = attention.block_case(phase, head_dim)  # which compares the two
    assert (want.shape, arguments["qkv"].shape) == ((tokens, 4 * head_dim), (tokens, 12 * head_dim))
    assert arguments["key_cache"].any() == (phase == "decode")


@pytest.mark.parametrize("essential", [None, "p6"])
def test_the_guilty_pass(essential):
    passes = [f"p{i}" for i in range(40)]
    assert guilty_pass(passes, lambda without: "p7" in without and essential not in without) == "p7"
    assert guilty_pass(passes, lambda without: False) is None


def test_kernels_keep_to_python_37_and_their_three_imports():
    for path in [*KERNELS.rglob("*.py"), *KERNELS.parent.glob("guest/*.py")]:
        nodes = list(ast.walk(ast.parse(path.read_text(), feature_version=(3, 7))))
        names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
        own = ["pytest"] if path.name == "pytest_plugin.py" else ["numpy", "paddle"]
        assert {name.partition(".")[0] for name in names} <= {*sys.stdlib_module_names, *own}


def test_the_op_suite_finds_a_crash_a_hang_wrong_values_and_a_skewed_distribution(project):
    faults = [
        "version.cuda_version = None",
        "tanh = lambda x: ctypes.string_at(0) if x.shape[-1:] > (2,) else np.tanh(x)",
        "exp = lambda x: np.exp(x) * 1.01",
        "bernoulli = lambda x, fair=bernoulli: fair(x / 2)",
        "add = lambda *xs: __import__('time').sleep(600) if xs[0].size == 1 else np.add(*xs)",
    ]
    project.grow(5, lambda i: {"paddle/__init__.py": PADDLE + "\n".join(faults[: i + 1])}, requires="numpy")
    Path("calls.txt").write_text(
        'paddle.tanh(Tensor([8, 9, 6],"float32"), )\nnonsense\npaddle.exp(Tensor([4],"float64"), )\n'
        'paddle.bernoulli(Tensor([9],"float32"), )\npaddle.add(Tensor([],"int32"), 1, )\n'
        'paddle.matmul(Tensor([2],"float32"), Tensor([2],"float32"), )\n'
    )
    Path("wheelhound.toml").write_text('[suites.mine]\nops = "calls.txt"\ntimeout = 1.5')
    result = project.bisect("--suite", "mine", "--out", "out")
    assert prs(result) == [[101], [102], [103], [104]]
    outcomes = [finding["cases"][0]["after"] for finding in result["findings"]]
    assert [outcome["failure"]["kind"] for outcome in outcomes] == [
        "signal",
        "tolerance",
        "tolerance",
        "hang",
    ]
    assert [aside["test"] for aside in result["set_aside"]] == ["calls.txt, line 2"]
    assert outcomes[0]["details"]["call"] == 'paddle.tanh(Tensor([3],"float32"), )'
    script = outcomes[0]["details"]["script"]
    assert script in Path("out/report.md").read_text()
    codes = [
        wheelhound("run", project.wheel(i), "--", "python", "-c", script, code=None).returncode
        for i in (0, 1)
    ]
    assert codes == [0, 139]


def test_a_cuda_error_is_rerun_with_synchronous_launches(project):
    source = (
        "import os\ndef value():\n    op = 'gather' if os.environ.get('CUDA_LAUNCH_BLOCKING') else 'bernoulli'\n"
        "    raise SystemError(f'Operator {op} raises an paddle::EnforceNotMet: cudaErrorLaunchFailure')\n"
    )
    project.commit("def value():\n    return 1")
    project.commit(source)
    outcome = project.bisect()["findings"][0]["cases"][0]["after"]
    assert outcome["failure"]["operator"] == "bernoulli"
    assert "Operator gather" in outcome["details"]["synchronous"]
