"""A referee's ruling, in words."""

from wheelhound._core.rulings import Ruling
from wheelhound._core.text import shortened
from wheelhound.reports.words import Words


def evidence(ruling: Ruling, t: Words) -> str:
    """Return the three values, or else what there is to say in their place."""
    if ruling.source:
        values = ruling.model_dump(include={"place", "base", "head", "reference"})
        return t("referee.values", source=t(f"referee.{ruling.source}"), **values)
    if ruling.verdict == "dtype":
        return f"{ruling.place}: {ruling.base} → {ruling.head}"
    return shortened(ruling.remark, 200)


def sentence(ruling: Ruling, t: Words) -> str:
    """Return the verdict, with its evidence."""
    return t("colon").join(filter(None, (t(f"referee.{ruling.verdict}"), evidence(ruling, t))))
