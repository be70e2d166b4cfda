"""What kind of report it is, the package that it is about, and the reporter's machine."""

import re

from wheelhound._core.results import ReportKind
from wheelhound.projects import distribution, named_in, spellings
from wheelhound.workflows.triage.reading.blocks import Block
from wheelhound.workflows.triage.reading.mentions import LINKING_WORD

_PLATFORM = re.compile("python|cud|ubuntu|centos|debian|mac|win|linux|gcc|pip|conda|driver|the$|about")
_GAP = r"[ `*'\"]*(?:versions?|版本号?)?[ `*'\":=|(-]*v?"
_FACTS = {
    "os": r"(win(?:dows)?[ -]?(?:11|10|7|server \d{4})|windows|ubuntu[ -]?\d\d\.\d\d|centos(?: ?\d)?|debian(?: \d+)?"
    r"|mac ?os(?: [\d.]*\d)?|ubuntu|linux|darwin)",
    "python": rf"c?python{_GAP}([23]\.\d{{1,2}}(?:\.\d{{1,2}})?)",
    "cuda": rf"cuda{_GAP}(\d{{1,2}}\.\d)",
    "cudnn": rf"cudnn{_GAP}(\d\.\d{{1,2}}(?:\.\d{{1,2}})?)",
    "gpu": r"((?:rtx|gtx) ?a?\d{3,4}(?: ?ti)?|[avhp][18]00|a10|a30|a40|l40s?|h20|p40|t4)(?![a-z0-9])",
}
_SYSTEMS = {
    "win": "Windows",
    "ubu": "Ubuntu",
    "cen": "CentOS",
    "deb": "Debian",
    "mac": "macOS",
    "dar": "macOS",
    "lin": "Linux",
}
_NEEDS = {
    "GPU": r"cuda(?!\w*(?: version| available| used to build\w*)?: *(?:n/a|none|false))|gpu(?!s?:? *(?:n/a|none))"
    r"|显卡|nvidia|cu(?:dnn|blas)_status|" + _FACTS["gpu"],
    "Windows": r"windows|win(?:32|64|1[01]|_amd)|[A-Z]:\\\w|MSC v\.\d|DLL load failed|WinError",
    "macOS": r"mac(?: ?os|book)?(?![a-z])|darwin|os ?x(?![a-z])",
    "ARM": r"arm(?:64|v\d|eabi)|aarch64|apple (?:m\d|silicon)|m[1-4] (?:mac|pro|max|chip)|raspberry|jetson",
    "NPU": r"[nx]pu(?![a-z]|\w*: *false)|ascend(?![a-z])|rocm|昇腾|昆仑",
}
# In the title, or as a heading of the form.
_FEATURE = re.compile(
    r"(?im)\A\W*(enh|enhancement|feat|feature( request)?|proposal|rfc|suggestion|docs?|documentation)\W*[\]:)]"
    r"|\A\W*(feature request|(improvement|enhancement|suggestion) (for|to|of)\b|please (add|document|support|consider))"
    r"|^#+ .*(feature (request|description|type)|需求描述|solution you.d like|proposed (new )?feature)"
    r"|^\*\*.*(feature request|solution you.d like)"
)
_WISH = re.compile(
    r"(?i)would be (?:\w+ )?(nice|great|useful|helpful)|I('d| would) (like|love) (to (see|have)|a)\b"
    r"|\A\W*(please )?(add|implement|allow|expose|provide|support|improve|enhance|extend|document|refactor) "
    r"|\A.*(希望|建议|能否)(支持|增加|添加)"
)
_QUESTION = re.compile(
    r"(?im)\A\W*(qst|question)\b|\A\W*(how (do|can|to|should)|is (it possible|there a)|what('s| is| are))\b"
    r"|\A.*(请问|如何|怎么|怎样)|^#+ .*(ask your question|请提出你的问题)"
)
_ASKING_TITLE = re.compile(r"(?i).*[?？]\s*\n|\W*(does|is|are|can|why|will) (?!not\b)[\s\S]*[?？]")
_SHOWS_SOMETHING = re.compile(r"```|>>>|\bimport [\w*]|Traceback")
_COMPLAINT = re.compile(r"(?i)\bbug\b|traceback|error|wrong|incorrect|regression|报错|错误|不对|不一致")


def kind(text: str) -> ReportKind:
    """Return what the writer wants. People file bugs as questions too."""
    text, complains = text.strip(), _COMPLAINT.search(text)
    shows = _SHOWS_SOMETHING.search(text)
    asks = _WISH.search(text) or (
        not shows and re.match(r"(?i).*\bshould (permit|allow|support|accept)", text)
    )
    if _FEATURE.search(text) or (asks and not (complains and shows)):
        return "feature"
    if not shows and _ASKING_TITLE.match(text) and not re.search(r"(?i)\bbug\b|Error: ", text):
        return "question"
    return "question" if _QUESTION.search(text) and not complains else "bug"


def needs(text: str) -> list[str]:
    """Return the hardware and the systems that the report speaks of."""
    return [name for name, pattern in _NEEDS.items() if re.search(f"(?i)(?<![a-z])(?:{pattern})", text)]


def has_other_code(blocks: list[Block]) -> bool:
    """Tell whether there is a reproducer that we cannot run: in another language, or behind a link."""
    links = r"gist\.github|colab\.research|aistudio\.baidu|/files/\d+/\S+\.(py|zip|ipynb|tar|gz)"
    return any(
        block.language in ("c", "cpp", "c++", "cuda") or re.search(links, block.text) for block in blocks
    )


def environment(text: str) -> dict[str, str]:
    found = {
        name: m[1]
        for name, pattern in _FACTS.items()
        if (m := re.search(f"(?i)(?<![a-z0-9]){pattern}", text))
    }
    if system := found.get("os"):
        found["os"] = " ".join([_SYSTEMS[system[:3].lower()], *re.findall(r"\d[\d.]*", system)])
    if gpu := found.get("gpu"):
        found["gpu"] = re.sub(r"^([RG]TX) ?", r"\1 ", gpu.upper())
    return found


def package(text: str, imports: list[str]) -> str | None:
    """The import that the report talks about most. NumPy is in every report, so it must be the only one."""
    lowered = text.lower()
    candidates = list(dict.fromkeys(map(distribution, imports or filter(None, [named_in(text).module]))))
    if not candidates:  # no code: whatever is named with a version
        words = re.findall(r"(?<![\w./-])([a-z][a-z_-]{1,30})`?(?: version |==| )`?(?:v\.?)?\d+\.\d", lowered)
        candidates = [
            w for w in dict.fromkeys(words) if not (LINKING_WORD.fullmatch(w) or _PLATFORM.match(w))
        ]
    candidates = [name for name in candidates if name != "numpy"] or candidates

    def prominence(name: str) -> tuple[bool, int]:
        versioned = any(re.search(rf"{re.escape(word)}{_GAP}\d+\.\d", lowered) for word in spellings(name))
        return versioned, sum(map(lowered.count, spellings(name)))

    chosen = max(candidates, key=prominence, default=None)
    return f"{chosen}-gpu" if chosen and f"{chosen}-gpu" in lowered.replace("_", "-") else chosen
