"""The reply to a bug report."""

import re
import shlex

from wheelhound._core.results import Triage
from wheelhound.reports.explanation import Why
from wheelhound.reports.issues import blame
from wheelhound.reports.render import render
from wheelhound.reports.words import Words

_NAMES = {"os": "", "python": "Python ", "cuda": "CUDA ", "cudnn": "cuDNN ", "gpu": ""}


def headline(result: Triage, t: Words) -> str:
    if result.verdict == "inconclusive" and result.kind != "bug" and not result.versions:
        return t(f"triage.{result.kind}")
    return t(f"triage.{result.verdict or 'not_run'}")


def _advice(result: Triage, t: Words) -> list[str]:
    lines = [t("triage.first_bad", version=result.first_bad)] if result.first_bad else []
    if result.fixed_in:
        lines.append(t("triage.fixed_in", version=result.fixed_in))
    elif result.pin:
        lines.append(t("triage.pin", requirement=f"{result.package}=={result.pin}"))
    return lines


def markdown(result: Triage, t: Words) -> str:
    understood = [f"{result.package or ''} {result.reported.bad}".strip()] if result.reported.bad else []
    if result.reported.good:
        understood.append(t("triage.worked_on", version=result.reported.good))
    understood += [_NAMES[name] + value for name, value in result.environment.items()]
    text = render(
        "triage.md",
        t,
        r=result,
        headline=headline(result, t),
        understood=[*understood, result.error.partition(":")[0]] if result.error else understood,
        findings=[(finding, blame(finding)) for finding in result.findings],
        whys=[Why(finding, t) for finding in result.findings],
        room=10,
        advice=_advice(result, t),
        # Without a bug to hold them against, the rows only say what each release did.
        wording="shows" if any(row.shows == "bug" for row in result.versions) else "did",
        command=shlex.join(["python", "repro.py", *result.argv]),
    )
    head, opening, rest = text.partition("<details")  # the blank lines of code stay
    return re.sub(r"\n{3,}", "\n\n", head) + opening + rest
