"""Why a test was set aside, in words."""

from wheelhound._core.model import SETUP
from wheelhound._core.results import Result, SetAside
from wheelhound.reports.rulings import sentence
from wheelhound.reports.words import Words


def reason(aside: SetAside, t: Words) -> str:
    """Return the reason with its remedy. An older --good mends neither a missing module nor a broken set-up."""
    if aside.ruling and aside.between:
        before, after = aside.between
        return t("reasons.ruled", before=before.name, after=after.name, ruling=sentence(aside.ruling, t))
    if aside.reason in ("fails", "untestable"):
        if module := aside.missing_module:
            return t("reasons.missing_module", module=module)
        if aside.test == SETUP and aside.reason == "fails":
            return t("reasons.setup")
    return t(f"reasons.{aside.reason}")


def without_findings(result: Result, t: Words) -> str:
    """Return the headline of a search that blames nobody."""
    return t("no_regression" if any(aside.ruling for aside in result.set_aside) else "no_finding")
