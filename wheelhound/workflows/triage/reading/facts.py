"""The package that a report is about, and the reporter's machine."""

import re

from wheelhound.projects import distribution, named_in, spellings
from wheelhound.workflows.triage.reading.versions import LINKING_WORD

_PLATFORM = re.compile("python|cud|ubuntu|centos|debian|mac|win|linux|gcc|pip|conda|driver|the$|about")
_GAP = r"[ `*'\"]*(?:versions?|版本号?)?[ `*'\":=|(-]*v?"
_FACTS = {
    "os": r"(win(?:dows)?[ -]?(?:11|10|7|server \d{4})|windows|ubuntu[ -]?\d\d\.\d\d|centos(?: ?\d)?|debian(?: \d+)?"
    r"|mac ?os(?: [\d.]*\d)?|ubuntu|linux|darwin)",
    "python": rf"python{_GAP}([23]\.\d{{1,2}}(?:\.\d{{1,2}})?)",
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
        words = re.findall(r"(?<![\w./-])([a-z][a-z_-]{1,30})`?(?: version |==| )`?v?\d+\.\d", lowered)
        candidates = [
            w for w in dict.fromkeys(words) if not (LINKING_WORD.fullmatch(w) or _PLATFORM.match(w))
        ]
    candidates = [name for name in candidates if name != "numpy"] or candidates

    def prominence(name: str) -> tuple[bool, int]:
        versioned = any(re.search(rf"{re.escape(word)}{_GAP}\d+\.\d", lowered) for word in spellings(name))
        return versioned, sum(map(lowered.count, spellings(name)))

    chosen = max(candidates, key=prominence, default=None)
    return f"{chosen}-gpu" if chosen and f"{chosen}-gpu" in lowered.replace("_", "-") else chosen
