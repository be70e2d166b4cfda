"""Why a test was set aside, in words."""

from wheelhound._core.model import SETUP
from wheelhound._core.results import SetAside
from wheelhound.reports.words import Words


def reason(aside: SetAside, t: Words) -> str:
    """Return the reason with its remedy. An older --good mends neither a missing module nor a broken set-up."""
    if aside.reason in ("fails", "untestable"):
        if module := aside.missing_module:
            return t("reasons.missing_module", module=module)
        if aside.test == SETUP and aside.reason == "fails":
            return t("reasons.setup")
    return t(f"reasons.{aside.reason}")
