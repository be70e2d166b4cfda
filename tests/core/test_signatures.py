"""Failure signatures, on the output of real Paddle failures."""

import random

import pytest
from world import DATA

from wheelhound._core.faults import machine_fault
from wheelhound._core.signatures import accuracy, read_failure, same
from wheelhound._core.text import plain

LOGS = DATA / "logs"


def log(stem):
    return plain("\n".join(path.read_text() for path in sorted(LOGS.glob(f"{stem}*"), reverse=True)))


@pytest.mark.parametrize(
    ("stem", "code", "expected"),
    [
        ("segfault_index_add", -11, {"kind": "signal", "name": "SIGSEGV", "operator": "IndexAddGrad"}),
        ("segfault_reversed", 139, {"kind": "signal", "name": "SIGSEGV", "operator": "IndexElementwiseGet"}),
        ("sigfpe", -8, {"name": "SIGFPE", "operator": "EinsumGrad"}),
        ("abort", -6, {"name": "SIGABRT"}),
        (
            "unimplemented",
            1,
            {"name": "NotImplementedError", "error_class": "Unimplemented", "on_import": False},
        ),
        ("invalid_argument", 1, {"error_class": "InvalidArgument", "frames": ["masked_fill"]}),
        ("import_error", 1, {"name": "ImportError", "on_import": True}),
    ],
)
def test_real_failures(stem, code, expected):
    assert read_failure(log(stem), code).model_dump(include=set(expected)) == expected
    assert machine_fault(log(stem), code) is None


@pytest.mark.parametrize(
    ("detail", "headline"),
    [
        ("-1 != 1", "-1 != 1"),
        ("--loud gave False", "--loud gave False"),
        (
            "\n---\nC++ Traceback\n---\nError Message Summary:\n------\nInvalidArgumentError: no",
            "InvalidArgumentError: no",
        ),
    ],
)
def test_a_message_keeps_its_own_dashes(detail, headline):
    traceback = 'Traceback (most recent call last):\n  File "check.py", line 1, in <module>\n'
    assert (
        read_failure(f"{traceback}ValueError: {detail}", package="paddlepaddle").message
        == f"ValueError: {headline}"
    )


def test_a_timeout_is_a_hang_although_paddle_prints_its_crash_block():
    assert read_failure(log("segfault_index_add"), -15, timed_out=True).kind == "hang"


@pytest.mark.parametrize(
    ("output", "code", "fault"),
    [
        (log("no_gpu_exit255_gpu-2.3"), 255, "no_gpu"),
        (log("no_gpu_exit255_gpu-2.6"), 255, "no_gpu"),
        ("MemoryError: (ResourceExhausted) Out of memory error on GPU 0.", 1, "out_of_memory"),
        ("MemoryError: Unable to allocate 8.00 GiB for an array", 1, "out_of_memory"),
        ("MemoryError: A deallocation failed", 1, None),
        ("OSError: [Errno 28] No space left on device", 1, "full_disk"),
        ("ImportError: libcuda.so.1: cannot open shared object file", 1, "missing_library"),
        ("OSError: (External) CUDA error(35), CUDA driver version is insufficient for CUDA", 1, "old_driver"),
        ("", -9, "killed"),
        ("W0101 TensorRT dynamic library is not found\n" + log("invalid_argument"), 1, None),
        ("OSError: libcustom_ops.so: cannot open shared object file", 1, None),
        ("ImportError: libgomp-a34b3233.so.1: cannot open shared object file", 1, None),
        (
            "RuntimeError: dynamic library (libwarpctc.so) that Paddle depends on",
            1,
            None,
        ),
        (
            "RuntimeError: dynamic library (libcudnn.so) that Paddle depends on",
            1,
            "missing_library",
        ),
        ("grpc.RpcError: ResourceExhausted: message too large", 1, None),
        ("ImportError: libphi_core.so: cannot open shared object file", 1, None),
    ],
)
def test_machine_faults(output, code, fault):
    assert machine_fault(output, code) == fault


def test_a_signature_survives_numbers_paths_and_wording():
    original = log("invalid_argument")
    reworded = (
        original.replace("6463", "7000")
        .replace("/opt/venv", "/v")
        .replace("we are trying to retrieve", "wanted")
    )
    assert same(read_failure(original), read_failure(reworded))
    assert same(read_failure(original), read_failure(reworded.replace("in masked_fill", "in _fill")))
    assert not same(read_failure(original), read_failure(original.replace("InvalidArgument", "NotFound")))
    assert not same(read_failure(original), read_failure(original.replace("line 15", "line 3")))
    assert not same(read_failure(log("segfault_index"), -11), read_failure(log("segfault_reversed"), -11))


def test_the_failing_accuracy_line_wins():
    text = "total: 9 diff count:2 max:nan delta:1e-05\ntotal: 80 diff count:0 max:0.1 delta:0.4."
    assert str(accuracy(text)) == "total: 9 diff count:2 max:nan delta:1e-05"


@pytest.mark.parametrize("seed", range(20))
def test_any_cut_and_shuffle_of_real_logs_has_a_signature_equal_to_itself(seed):
    rng = random.Random(seed)
    lines = log("").splitlines()
    text = "\n".join(line[: rng.randrange(200)] for line in rng.sample(lines, rng.randrange(40)))
    failure = read_failure(text, rng.choice([1, 2, -11, 255]))
    assert failure.message
    assert same(failure, failure)


def test_generated_frames_are_not_the_tests_own_line():
    text = 'Traceback (most recent call last):\n  File "t.py", line 2, in <module>\n'
    text += '  File "<class argmap> compilation 4", line 3, in f\nValueError: x'
    assert read_failure(text).site == "t.py:2"
