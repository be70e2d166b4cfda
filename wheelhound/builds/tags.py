"""The customary ways in which a tag spells a version."""

import re
from collections.abc import Iterable

from packaging.version import InvalidVersion, Version

_FILLERS = {"", "v", "r", "rel", "release", "releases", "version", "ver", "tag", "tags", "py", "python"}
# A number starts where it does not go on from another.
_NUMBER = re.compile(r"(?<!\d)\d")


def as_version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def _words(text: str) -> list[str]:
    return [word for word in re.split(r"[\W_]+", text.lower()) if word not in _FILLERS]


def _rank(tag: str, wanted: Version, package: str) -> int | None:
    """Return 0 if the tag names the package with the version, 1 for the version alone, 2 with another name."""
    own = "".join(_words(package))
    for number in _NUMBER.finditer(tag):
        prefix, rest = tag[: number.start()], re.sub(r"(?i)[-_.](final|release)$", "", tag[number.start() :])
        if re.search(r"\d\.$|(?<![A-Za-z\d])v?\d+[-_]$", prefix):
            continue  # inside a longer version
        if as_version(re.sub(r"(?<=\d)[-_](?=\d)", ".", rest)) == wanted or as_version(rest) == wanted:
            words = _words(prefix)
            if not words:
                return 1
            endings = ("".join(words[start:]) for start in range(len(words)))
            return 0 if own in endings else 2
    return None


def spelling(tags: Iterable[str], version: str, package: str | None, foreign: bool = False) -> list[str]:
    """Return the tags that spell a version, the likeliest first.

    With `foreign`, those with an unknown prefix count too, though it may be another package's name.
    """
    if not (wanted := as_version(version)):
        return []
    name, ranked = (package or "").partition("[")[0], []
    for tag in tags:
        rank = _rank(tag, Version(wanted.public), name)
        if rank is not None and (foreign or rank < 2):
            ranked.append((rank, not tag.endswith(version), len(tag), tag))
    return [entry[-1] for entry in sorted(ranked)]
