import pytest

from wheelhound.reports.names import title_names
from wheelhound.reports.words import Words

BACKENDS = ("trt_fp32", "trt_fp16", "trt_int8", "gpu", "mkldnn")


@pytest.mark.parametrize(
    ("tests", "title"),
    [
        (["nlp/test_AFQMC_base_trt_fp32.py::test_trt_bz1"], "AFQMC_base_trt_fp32"),
        (["test_resnet.py::test_gpu_more_bz", "test_resnet.py::test_config"], "test_resnet.py"),
        (["test_ops.py::test_gelu"], "test_ops.py::test_gelu"),
        (["test_ops.py::test_gelu", "test_ops.py::test_gelu (2)"], "test_ops.py::test_gelu"),
        (["test_ops.py::TestGelu::test_check_output"], "test_ops.py::TestGelu"),
        (["test_zoo.py::test_model[bert]"], "test_zoo.py::test_model[bert]"),
        ([f"test_yolo_v3_{backend}.py::test_bz1" for backend in BACKENDS], "yolo_v3"),
        (["bash cases/run.sh --all"], "run.sh"),
        (['paddle.tanh(Tensor([3],"float32"), )'], "paddle.tanh"),
    ],
)
def test_a_title_names_what_is_tested(tests, title):
    assert title_names(tests, Words("en")) == title
