"""A result like the one that Paddle's QA filed by hand."""

from wheelhound._core.model import Build, Commit, Outcome
from wheelhound._core.results import Case, Finding, Result, Setting, Source, Trial
from wheelhound._core.signatures import read_failure

# The figures and hashes of PaddlePaddle/Paddle#53525. The subject and the people are invented.
BAD, GOOD = "9c4065316d89f3f57a9b58437104a29d1837b84a", "64adfe7a16929c92536be5c0e0699a7bc8db053d"
FIGURES = {
    "test_AFQMC_PTQ_trt_int8": ("1.9401946067810059", "0.09548187255859375", "0.4"),
    "test_AFQMC_base_trt_fp32": ("0.1817956417798996", "5.513429641723633e-07", "1e-05"),
    "test_AFQMC_base_trt_fp16": ("0.18234875798225403", "0.0031063444912433624", "0.01"),
}
FACTS = {
    "OS": "CentOS",
    "Python": "3.7",
    "GPU": "16G",
    "CUDA": "10.2",
    "cuDNN": "7.6.5",
    "TensorRT": "7.0.0.11",
}
PINS = ["numpy==1.21.6", "pluggy==1.2.0", "pytest==7.4.4"]


def wheel(commit):
    return f"https://example.com/{commit}/paddlepaddle_gpu-0.0.0-cp37-cp37m-linux_x86_64.whl"


def _cases(environment):
    for model, (bad, good, delta) in FIGURES.items():
        test = f"{model}.py::test_trt_bz1"
        error = f"E AssertionError: total: 80 diff count:80 max:{bad} delta:{delta}"
        before = Outcome(test=test, status="pass", text=f"total: 80 diff count:0 max:{good} delta:{delta}")
        rerun = {"rerun": f"python -m pytest -sv {test}"}
        after = Outcome(test=test, status="fail", text=error, failure=read_failure(error), details=rerun)
        wheels = {"before_wheel": wheel(GOOD), "after_wheel": wheel(BAD), "pins": PINS}
        yield Case(test=test, environment=environment, suite="nlp", before=before, after=after, **wheels)


def _setting(environment):
    return Setting(
        environment=environment,
        suite="nlp",
        package="paddlepaddle-gpu",
        facts=FACTS,
        options=["--preset", f"paddle-{environment}"],
        python="3.7",
        cwd="/home/qa/PaddleTest/inference/test_nlp_model",
        command=["bash", "run.sh"],
        container=f"paddle_manylinux_devel:{environment}-gcc8.2",
        build_command="cmake .. -DWITH_TENSORRT=ON",
        source=Source(
            url="https://github.com/PaddlePaddle/PaddleTest.git",
            commit="0123456789" * 4,
            root="/home/qa/PaddleTest",
            is_published=True,
        ),
    )


def afqmc(environments=("cuda102", "cuda112")):
    cases = [case for environment in environments for case in _cases(environment)]
    url = "https://github.com/PaddlePaddle/Paddle/pull/50915"
    finding = Finding(
        kind="regression",
        tests=list(dict.fromkeys(case.test for case in cases)),
        before=Build(ref=GOOD, commit=GOOD),
        after=Build(ref=BAD, commit=BAD),
        suspects=[
            Commit(commit=BAD, pr=50915, subject="(placeholder subject)", author="Placeholder", url=url)
        ],
        confidence=0.995,
        cases=cases,
        mention=["sample-author", "sample-owner"],
        trials=[
            Trial(build=GOOD[:10], position=0, environment="cuda102", passed=3, error=5.5e-7, tolerance=1e-5),
            Trial(build=BAD[:10], position=1, environment="cuda102", failed=3, error=0.18, tolerance=1e-5),
        ],
    )
    return Result(findings=[finding], settings=list(map(_setting, environments)), branch="develop")
