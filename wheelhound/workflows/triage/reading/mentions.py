"""The numbers in a report that may be versions of the package."""

import re
from collections.abc import Iterator

from wheelhound._core.text import half_width
from wheelhound.projects import spellings
from wheelhound.workflows.triage.reading.blocks import Block

# Not \b: Chinese characters count as letters, and touch the number.
VERSION = re.compile(
    r"(?<![0-9.])(?:(?<![A-Za-z])[vV]\.?)?(?!0\d|\d\.\d{4})(\d{1,4}(?:\.\d{1,4}){1,3}"
    r"(?:(?:[.-]?(?:a|b)|\.?post)\d{1,10}|[.-]?(?:alpha|beta|rc|dev)(?:\.?\d{1,10})?){0,2})(?!\.?\d|[%a-z]|\.x)"
)
_OWNER = re.compile(
    r"([A-Za-z][\w.+-]{0,40}|飞桨|驱动)?[ `*'\"]*(?:(?i:versions?|__version__)|版本号?)?"
    r"[ `*'\"]*(?:is|为|是)?[ `*'\"]*(?:[:=|(>]*|(?<= )[-–—](?= ))[ `*'\"(]*$",
    re.ASCII,
)
LINKING_WORD = re.compile(
    "|in|on|with|since|between|and|to|from|at|until|before|after|of|than|for|under|versions?|release|but|both|also"
    "|using|use|is|was|or|i|while|whereas|tested|running|good|bad|ok|fine|work\\w*|broken?|fail\\w*|latest|current"
    "|old|new|affected|now|however|though|(?:down|up)grad\\w*|install\\w*|only"
)
_LISTING = re.compile(r"[ `]*(?:and|or|/|、|和|及)[ `]*[vV]?")


def names_of(package: str | None) -> set[str]:
    """What a report may call the package. Jinja2 is Jinja too."""
    return {*spellings(package), package.lower().rstrip("0123456789")} - {""} if package else set()


def own_versions(clause: str, names: set[str]) -> Iterator[tuple[re.Match[str], bool]]:
    """The versions that may be the package's, and whether its name stands before them."""
    word, end = "", None
    field = re.match(r"\W*([\w.-]+)\W{0,3}:", clause.lower())  # "pkg: from PyPI 1.2"
    for found in VERSION.finditer(clause):
        if (
            end is None
            and field
            and field[1] in names
            and not re.search(r"(?i)python", clause[: found.start()])
        ):
            word, end = field[1], found.end()
            yield found, True
            continue
        is_listed, end = end is not None and _LISTING.fullmatch(clause, end, found.start()), found.end()
        if is_listed and word not in names and not LINKING_WORD.fullmatch(word):
            continue  # as in "Python 3.10 and 3.12"
        owner = _OWNER.search(clause[max(found.start() - 60, 0) : found.start()].rstrip("vV"))
        word = (
            ((owner and owner[1]) or "").lower().rstrip("-.").replace("_", "-").removesuffix(".--version--")
        )
        if word in names or LINKING_WORD.fullmatch(word):
            yield found, word in names


def hints(blocks: list[Block], package: str | None) -> list[str]:
    """Return the numbers that are no other package's version. The index will tell which of them can be one."""
    names = names_of(package)
    texts = [half_width(block.text) for block in blocks if block.kind not in ("code", "session")]
    printed = (block.text for block in blocks if "__version__" in block.text)
    texts += [number for text in printed for number in re.findall(r"(?m)^\(?'?(\d+\.\d+\.\w+)", text)]
    lines = [line[:500] for text in texts for line in text.split("\n")]
    own = [(not named, found[1]) for line in lines for found, named in own_versions(line, names)]
    # A number of two parts with no name before it is more likely a result.
    likely = [
        version
        for is_bare, version in sorted(own, key=lambda pair: pair[0])
        if not is_bare or version.count(".") > 1
    ]
    return [version for version in dict.fromkeys(likely) if not version.startswith("0.0.0")][:10]


def names_a_commit(text: str) -> bool:
    return bool(re.search(r"(?i)commit(?: hash| id| sha)?\W{0,20}[0-9a-f]{7,40}\b", text))
