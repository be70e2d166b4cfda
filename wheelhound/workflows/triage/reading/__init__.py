"""Read a bug report as people write it, in English or Chinese. No I/O, and nothing is run."""

import re
from dataclasses import dataclass, field

from wheelhound import projects
from wheelhound._core.faults import faults_in
from wheelhound._core.text import half_width, plain
from wheelhound.workflows.triage.reading import facts, versions
from wheelhound.workflows.triage.reading.blocks import Block, split
from wheelhound.workflows.triage.reading.reproducer import Reproducer, extract

MAX_REPORT_BYTES = 1 << 20
_MOST_LINES, _LONGEST_LINE = 10_000, 5_000
_EXCEPTION = re.compile(
    r"(?<![A-Za-z0-9_])([A-Z][A-Za-z]{1,40}(?:Error|Exception))(?![A-Za-z0-9_])(?:: *([^\n]{0,300}))?"
)
_CRASH = re.compile(
    r"(?i)segfault|segmentation fault|core dumped|\bSIG(SEGV|ABRT|FPE)\b|floating point exception|段错误|崩溃"
)
_HANG = re.compile(r"(?i)\bhangs\b|never (returns|finishes)|infinite loop|deadlock|卡死|卡住|死循环")
_DENIED = re.compile(
    r"(?i)(?:\bno\b|\bnot\b|n't|without|should|expect|instead of|used to|应该|应当|没有|未)[^.。,，\n]{0,30}$"
)
_WRONG = re.compile(
    r"(?i)wrong|incorrect|instead|expect|should|used to|differ|no longer|不对|错误|不一致|应为|应该|不同"
)
_INLINE = r"[^`\n\[(\d-]{0,12}(?:`([^`\n]{1,200})`|(\[[^\n\]]{1,200}\]+|-?\d[\d.]*\d(?![\d.])|True|False))"
_INLINE_EXPECTED = re.compile(
    r"(?i)(?:\bexpect(?:ed|s)?|should (?:be|print|give|return)|used to (?:say|print|give|be|return)"
    r"|instead of|应为|应该是|应该为|期望|预期)" + _INLINE
)
_INLINE_ACTUAL = re.compile(
    r"(?i)(?:\bI get|\bgot|\b(?:it|now) (?:prints|returns|gives)|输出|得到)" + _INLINE
)
_BOILERPLATE = re.compile(
    r"(?m)^[ \t]*(#+ .*|- \[[ xX]\].*|_?No response_?|</?\w+>|bug描述.*|其他补充信息.*)$"
)


@dataclass
class Report:
    lang: str
    package: str | None
    good: str | None
    bad: str | None
    reproducer: Reproducer | None
    error: tuple[str, str] | None  # an exception's type and message; or "crash" or "hang"
    actual: list[str]
    expected: list[str]
    environment: dict[str, str]
    log: str  # all but the code
    missing: list[str] = field(default_factory=list)


def _error(blocks: list[Block], printed: list[str]) -> tuple[str, str] | None:
    shown = "\n".join(
        printed + [block.text for block in blocks if block.kind == "output" and block.role != "expected"]
    )
    prose = "\n".join(block.text for block in blocks if block.kind == "prose")
    if with_message := [found for found in _EXCEPTION.finditer(shown) if found[2] is not None]:
        return with_message[-1][1], with_message[-1][2].strip()
    for text in (shown, prose):
        for found in _EXCEPTION.finditer(text):
            if not _DENIED.search(text[max(found.start() - 60, 0) : found.start()]):
                return found[1], (found[2] or "").strip("` ")
    said = [
        (m.start(), name)
        for name, how in (("crash", _CRASH), ("hang", _HANG))
        if (m := how.search(shown + prose))
    ]
    return (min(said)[1], "") if said else None


def _project(blocks: list[Block], package: str | None) -> projects.Project:
    """Return the project whose customs the code follows: the one that it names, else the package's, else the text's."""
    code = "\n".join(block.text for block in blocks if block.kind in ("code", "session"))
    in_code = [project for project in projects.KNOWN if re.search(rf"\b{project.module}\.", code)]
    if len(in_code) == 1:
        return in_code[0]
    return projects.behind("\n".join(block.text for block in blocks), package)


def read(text: str, package: str | None = None) -> Report:
    """Return what a report says. `package` is the one under test, if known; otherwise it is inferred."""
    text = re.sub(r"<!--(?:[^<]|<(?!!--))*?-->", "", plain(text)).replace("\xa0", " ").replace("\u200b", "")
    blocks = split("\n".join(line[:_LONGEST_LINE] for line in text.split("\n", _MOST_LINES)[:_MOST_LINES]))
    reproducer = extract(blocks, projects.customary_imports(_project(blocks, package)))
    prose = half_width("\n".join(block.text for block in blocks if block.kind == "prose"))
    log = "\n".join(block.text for block in blocks if block.kind != "code")
    package = package or facts.package(log, reproducer.imports if reproducer else [])
    good, bad = versions.claims(blocks, package)
    shown = [(block.role, block.text) for block in blocks if block.kind == "output"]
    shown += reproducer.outputs if reproducer else []
    report = Report(
        lang="zh" if len(re.findall("[\u4e00-\u9fff]", _BOILERPLATE.sub("", prose))) >= 8 else "en",
        package=package,
        good=good,
        bad=bad,
        reproducer=reproducer,
        error=_error(blocks, [output for role, output in shown if role != "expected"]),
        actual=[output for role, output in shown if role != "expected" and output.lower() != "none"],
        expected=[output for role, output in shown if role == "expected"],
        environment=facts.environment(half_width(log)),
        log=log,
    )
    report.expected += ["".join(found) for found in _INLINE_EXPECTED.findall(prose)]
    report.actual += ["".join(found) for found in _INLINE_ACTUAL.findall(prose)]
    has_symptom = any(
        (report.error, report.actual, report.expected, good, _WRONG.search(prose), *faults_in(log, package))
    )
    needs = {
        "description": len(re.findall(r"[^\W\d_]", _BOILERPLATE.sub("", prose))) < 6,
        "reproducer": reproducer is None,
        "files": bool(reproducer and (reproducer.files or reproducer.undefined or reproducer.never_called)),
        "version": bad is None,
        "error": not has_symptom,
    }
    report.missing = [name for name, lacking in needs.items() if lacking]
    return report
