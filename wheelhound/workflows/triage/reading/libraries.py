"""What a report says of other libraries, which it has for comparison."""

import re
from dataclasses import replace

from wheelhound import projects
from wheelhound.workflows.triage.reading.blocks import Block

_LONGEST_LABEL = 40
# The other library may be a dependency, or the input's type.
_CIRCUMSTANCE = re.compile(r"(?i)\d|\b(with|without|under|using|installed|input|backend)\b|输入|安装")


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]+", text.lower().replace("pytorch", "torch")))


def names_another(text: str, package: str | None) -> bool:
    others = _words(text) - projects.spellings(package or "")
    return any(word == "torch" or projects.is_well_known(word) for word in others)


def names_a_release_of_another(text: str, package: str | None) -> bool:
    """Tell whether a text has another library's name with a version, as in "NumPy 2.0"."""
    return any(
        names_another(name, package) for name in re.findall(r"([A-Za-z]+)[ =>]+v?\d+(?:\.\d|\b)", text)
    )


def are_all_others(imports: list[str], package: str | None) -> bool:
    """Tell whether a script imports only other libraries. A package's own module may have any name."""
    return all(projects.is_another(module, projects.spellings(package or "")) for module in imports)


def with_references(blocks: list[Block], package: str | None) -> list[Block]:
    """Return them with the outputs marked that stand under another library's name, if one is under the package's."""

    def owner(block: Block) -> str | None:
        if block.kind != "output" or len(block.label) > _LONGEST_LABEL or _CIRCUMSTANCE.search(block.label):
            return None
        is_ours = bool(_words(block.label) & projects.spellings(package or ""))
        if is_ours == names_another(block.label, package):
            return None
        return "ours" if is_ours else "other"

    if "ours" not in map(owner, blocks):
        return blocks
    return [replace(block, is_reference=True) if owner(block) == "other" else block for block in blocks]
