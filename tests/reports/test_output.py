import re
import tomllib
from importlib.resources import files
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode
from threads import BAD, FACTS, FIGURES, GOOD, afqmc, wheel
from world import returns

from wheelhound.reports.output import Output


class Markdown(SingleFileSnapshotExtension):
    _write_mode, file_extension = WriteMode.TEXT, "md"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_issue(language, snapshot):
    assert Output(afqmc(), language).markdown() == snapshot(extension_class=Markdown)


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_the_chinese_report_has_every_kind_of_fact_that_qa_writes(form):
    report = getattr(Output(afqmc(), "zh"), form)()
    wanted = [
        "受到 pr_50915 合入影响",
        "在 develop 分支多环境下精度下降",
        "错误引入 PR",
        "pull/50915",
        "Placeholder",
    ]
    wanted += ["case 地址", "PaddleTest/tree", "镜像", "gcc8.2", "编译命令", "-DWITH_TENSORRT=ON", "错误类型"]
    wanted += [
        wheel(BAD),
        wheel(GOOD),
        "（Failed）",
        "Passed",
        "pip install",
        "python -m pytest -sv test_AFQMC_base_trt_fp32.py::test_trt_bz1",
    ]
    wanted += ["@sample-author @sample-owner", "辛苦处理一下", "正常执行结果", *FACTS.values()]
    for test, (bad, good, delta) in FIGURES.items():
        wanted += [
            test,
            f"count:80 max:{bad} delta:{delta}",
            f"count:0 max:{good} delta:{delta}",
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
