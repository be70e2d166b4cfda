"""Leads: the commits that touch what a test uses are tried first."""

from pathlib import Path

import pytest
from world import bisect, prs, returns

from wheelhound.bisect.leads import Changes, used_names

OTHER = "def other():\n    return {}\n"


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("import paddle.nn.functional as F\nF.gelu(x).numpy()", {"functional", "gelu", "numpy"}),
        ("import numpy as np, paddle\nimport math\npaddle.std(np.ones(3) * math.pi)", {"std"}),
        ("from paddle import einsum\ndef check(x):\n    print(len(einsum(x)), 1e-05, 0.5)", {"einsum"}),
        ('  File "<venv>/paddle/tensor/math.py", line 3, in clip\n    return _C_ops.clip(x)', {"clip"}),
        ("." * 10**6 + "a" * 10**6, {"a" * 10**6}),
        ("", set()),
    ],
    ids=range(6),
)
def test_the_names_that_code_uses(code, names):
    assert used_names(code, ["paddle"]) == names


def test_a_name_leads_to_files_that_bear_it_or_define_it():
    sources = {
        "python/paddle/search.py": "def masked_fill(x): ...",
        "test/test_x.py": "def masked_fill(x): ...",
    }
    steps = {
        1: ["phi/kernels/gpu/masked_fill_grad_kernel.cu"],
        2: ["python/paddle/search.py", "README.md"],
        3: ["phi/kernels/gpu/unmasked_fill_kernel.cu", "test/test_x.py"],
        4: ["paddle/phi/api/lib/api.cc"],
    }
    changes = Changes(steps, sources.__getitem__)
    assert changes.suspicion(["masked_fill", "absent"]) == {1: 0.5, 2: 0.5}
    assert changes.suspicion(["masked_fill", "lib/api.cc"]) == {1: 0.25, 2: 0.25, 4: 0.5}
    assert changes.suspicion(["absent"]) == {}


def grow(project, value_at, other_at=lambda i: i):
    project.gives_leads = True
    init = "from pkg.a import value\nfrom pkg.b import other\n"
    return project.grow(
        64,
        lambda i: {"pkg/__init__.py": init, "pkg/a.py": value_at(i), "pkg/b.py": OTHER.format(other_at(i))},
    )


@pytest.mark.parametrize("fix", [False, True])
def test_the_commit_that_touches_what_the_test_calls_is_tried_first(project, fix):
    grow(project, lambda i: returns(2 if (i >= 9) != fix else 1))
    result = project.bisect(good=-1 if fix else 0, bad=0 if fix else -1)
    assert (prs(result), result["stats"]["builds"]) == ([[109]], 4)
    assert result["findings"][0]["confidence"] >= 0.99


def test_a_suite_is_led_by_its_failing_tests_alone(project):
    grow(project, lambda i: returns(2 if i >= 9 else 1), lambda i: i // 30)
    Path("test_it.py").write_text(
        "import pkg\ndef test_one():\n    assert pkg.value() == 1\ndef test_two():\n    assert pkg.other() < 9\n"
    )
    result = bisect(*project.options(), "--", "pytest")
    assert (prs(result), result["stats"]["builds"]) == ([[109]], 4)


def test_a_wrong_lead_is_never_named(project):
    source = "from pkg.b import other\ndef value():\n    return other()  # {}\n"
    grow(project, lambda i: source.format(i >= 40), lambda i: 2 if i >= 23 else 1)
    result = project.bisect()
    assert 40 in [trial["position"] for trial in result["findings"][0]["trials"]]
    assert prs(result) == [[123]]
