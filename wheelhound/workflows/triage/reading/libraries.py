"""What a report says of other libraries, which it has for comparison."""

import re
from dataclasses import replace

from wheelhound import projects
from wheelhound.workflows.triage.reading.blocks import Block

_LONGEST_LABEL = 40


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]+", text.lower().replace("pytorch", "torch")))


def names_another(text: str, package: str | None) -> bool:
    others = _words(text) - projects.spellings(package or "")
    return any(word == "torch" or projects.is_well_known(word) for word in others)


def with_references(blocks: list[Block], package: str | None) -> list[Block]:
    """Return them with the outputs marked that stand under another library's name, if one is under the package's."""

    def owner(block: Block) -> str | None:
        # With a number, it may be the version of a dependency.
        if block.kind != "output" or len(block.label) > _LONGEST_LABEL or re.search(r"\d", block.label):
            return None
        is_ours = bool(_words(block.label) & projects.spellings(package or ""))
        if is_ours == names_another(block.label, package):
            return None
        return "ours" if is_ours else "other"

    if "ours" not in map(owner, blocks):
        return blocks
    return [replace(block, is_reference=True) if owner(block) == "other" else block for block in blocks]
