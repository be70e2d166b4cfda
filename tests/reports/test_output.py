import re
import tomllib
from importlib.resources import files
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from world import returns

from wheelhound._core.model import Build, Commit, Outcome
from wheelhound._core.results import Case, Finding, Result, Setting, Trial
from wheelhound._core.signatures import read_failure
from wheelhound.reports.output import Output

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


def wheel(commit):
    return f"https://example.com/{commit}/paddlepaddle_gpu-0.0.0-cp37-cp37m-linux_x86_64.whl"


def afqmc():
    cases = []
    for test, (bad, good, delta) in FIGURES.items():
        error = f"E AssertionError: total: 80 diff count:80 max:{bad} delta:{delta}"
        before = Outcome(test=test, status="pass", text=f"total: 80 diff count:0 max:{good} delta:{delta}")
        after = Outcome(test=test, status="fail", text=error, failure=read_failure(error))
        wheels = {"before_wheel": wheel(GOOD), "after_wheel": wheel(BAD)}
        cases.append(
            Case(test=test, environment="cuda102", suite="nlp", before=before, after=after, **wheels)
        )
    url = "https://github.com/PaddlePaddle/Paddle/pull/50915"
    finding = Finding(
        kind="regression",
        tests=list(FIGURES),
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
    setting = Setting(
        environment="cuda102",
        suite="nlp",
        package="paddlepaddle-gpu",
        facts=FACTS,
        options=["--preset", "paddle-cuda102"],
        python="3.7",
        cwd="test_nlp_model",
        command=["python", "-m", "pytest", "-m", "server", "-k", "trt"],
        image="paddle_manylinux_devel:cuda10.2-cudnn7.6-trt7.0-gcc8.2",
        build_command="cmake .. -DWITH_TENSORRT=ON",
        suite_url="https://github.com/PaddlePaddle/PaddleTest/tree/develop/inference",
    )
    return Result(findings=[finding], settings=[setting], branch="develop")


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_the_chinese_report_has_every_kind_of_fact_that_qa_writes(form):
    report = getattr(Output(afqmc(), "zh"), form)()
    wanted = ["受到 pr_50915 合入影响", "在 develop 分支精度下降", "错误引入 PR", "pull/50915", "Placeholder"]
    wanted += ["case 地址", "PaddleTest/tree", "镜像", "gcc8.2", "编译命令", "-DWITH_TENSORRT=ON", "错误类型"]
    wanted += [
        wheel(BAD),
        wheel(GOOD),
        "（Failed）",
        "Passed",
        "pip install",
        "python -m pytest -m server -k trt",
    ]
    wanted += ["@sample-author @sample-owner", "辛苦处理一下", "正常执行结果", *FACTS.values()]
    for test, (bad, good, delta) in FIGURES.items():
        wanted += [
            test,
            f"count:80 max:{bad} delta:{delta}",
            f"count:0 max:{good} delta:{delta}",
            f"{good} → {bad}",
        ]
    assert [fact for fact in wanted if fact not in report] == []


def test_the_issue_has_the_headings_of_paddles_form():
    headings = re.findall(r"(?m)^### (.*)", Output(afqmc(), "en").markdown())
    assert headings == ["bug描述 Describe the Bug", "其他补充信息 Additional Supplementary Information"]


def test_the_page_is_self_contained_and_has_both_plots():
    page = Output(afqmc()).html()
    assert page.count("<svg") == 2
    assert not re.search(r"<script|<link|src=|url\(", page)


def test_both_languages_have_every_sentence():
    def keys(table):
        return {
            k: keys(v) if isinstance(v, dict) else set(re.findall(r"\{\w+\}", v)) for k, v in table.items()
        }

    en, zh = (tomllib.loads((files("wheelhound") / f"templates/{n}.toml").read_text()) for n in ("en", "zh"))
    assert keys(en) == keys(zh)


def test_users_text_stays_text(project):
    nasty = "<script>x</script> | `a` **b** [c](http://d) @victim $(e) \\| ```"
    project.commit(returns(1))
    project.commit(
        f"def value():\n    raise ValueError({nasty + chr(10) + '```' + chr(10) + '# @victim'!r})",
        f"{nasty} (#7)",
    )
    project.bisect("--out", "out")
    assert "<script" not in Path("out/report.html").read_text()
    rendered = MarkdownIt("commonmark").enable("table").render(Path("out/report.md").read_text())
    prose = re.sub(r"(?s)<code.*?</code>", "", rendered)
    assert not re.search(r"<script|<strong>b|http://d\"|@victim", prose)
    assert rendered.count("<h1>") == 1
    assert "&lt;script&gt;x&lt;/script&gt; | `a` **b** [c](http://d)" in prose
    assert "@ada" in prose
