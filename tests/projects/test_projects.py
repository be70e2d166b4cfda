"""What is known about one project applies to that project only."""

import pytest

from wheelhound import projects
from wheelhound._core.signatures import read_failure
from wheelhound.workflows.triage.reading import read


@pytest.mark.parametrize(
    ("package", "code", "imports"),
    [
        (
            "torch",
            "nn.Linear(1, 2)(F.relu(x := 1))",
            ["import torch.nn.functional as F", "from torch import nn"],
        ),
        ("paddlepaddle-gpu", "print(nn.Linear(1, 2))", ["from paddle import nn"]),
        ("paddlenlp", "print(nn.Linear(1, 2)(paddle.ones(1)))", ["from paddle import nn", "import paddle"]),
        ("pandas", "print(nn.Linear(1, 2))", []),
    ],
)
def test_customary_imports(package, code, imports):
    assert read(f"It fails.\n```python\n{code}\n```", package).reproducer.code.splitlines()[:-1] == imports


@pytest.mark.parametrize(
    ("package", "text", "error_class"),
    [
        ("paddlepaddle", "ValueError: (NotFound) no", "NotFound"),
        ("paddlenlp", "ValueError: (NotFound) no (at /paddle/phi/a.cc:1)", "NotFound"),
        ("boto3", "ValueError: (NotFound) no", ""),
        ("torch", "ValueError: (NotFound) no such paddle", ""),
    ],
)
def test_log_formats(package, text, error_class):
    assert read_failure(text, package=package).error_class == error_class


@pytest.mark.parametrize(
    ("package", "module"),
    [("paddlepaddle_gpu", "paddle"), ("ray[data]", "ray"), ("torchvision", ""), (None, "")],
)
def test_a_distributions_project(package, module):
    assert projects.of(package).module == module
