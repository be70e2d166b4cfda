"""A comparison as a PR comment."""

from collections import Counter

from wheelhound._core.results import Compared, Comparison
from wheelhound._core.text import shortened
from wheelhound.reports import bisection
from wheelhound.reports.render import render
from wheelhound.reports.rulings import evidence, sentence
from wheelhound.reports.words import Words
from wheelhound.trackers.base import MAX_BODY

_ORDER = (
    "new_failure",
    "changed",
    "fixed",
    "both_wrong",
    "harmless",
    "already_failing",
    "not_run",
    "passing",
)
_MOST_LISTED = 20


def _group(case: Compared) -> str:
    """Return what a case is counted as."""
    if not case.ruling or case.referee in ("head_wrong", "base_wrong"):
        return case.change
    if case.ruling.is_unproven:
        return "changed"
    return "both_wrong" if case.referee else "harmless"


def _label(case: Compared, base: str, t: Words) -> str:
    if case.ruling and _group(case) != case.change:
        return t(f"compare.{case.ruling.verdict}")
    key: str = case.change
    if case.change == "passing" and (case.flaky or case.expects_error):
        key = "flaky" if case.flaky else "expected_error"
    elif case.change == "already_failing" and case.differently:
        key = "fails_differently"
    reason = ""
    if case.change == "not_run":
        blocked = case.before if case.after.status == "fail" else case.after
        reason = (
            t(f"faults.{blocked.details['fault']}")
            if blocked.status == "fault"
            else shortened(blocked.summary, 80)
        )
    return t(f"compare.{key}", base=base, reason=reason)


def _matrices(result: Comparison, t: Words) -> list[tuple[str, list[list[str]]]]:
    """For each matrix suite, a row per value of its first key, and a column per combination of the others."""
    tables: dict[str, dict[str, dict[str, str]]] = {}
    for case in result.cases:
        if case.parameters:
            (key, row), *others = case.parameters.items()
            column = ", ".join(f"{name}={value}" for name, value in others)
            table = tables.setdefault(f"{case.suite} ({case.environment})".removesuffix(" (default)"), {})
            table.setdefault(f"{key}={row}", {})[column] = _label(case, result.base_name, t)
    found = []
    for name, table in tables.items():
        columns = list(dict.fromkeys(column for cells in table.values() for column in cells))
        found.append(
            (
                name,
                [
                    ["", *columns],
                    *([row, *(cells.get(c, "") for c in columns)] for row, cells in table.items()),
                ],
            )
        )
    return found


def headline(result: Comparison, t: Words) -> str:
    counts = Counter(map(_group, result.cases))
    parts = [
        t(f"compare.count_{c}", count=counts[c], base=result.base_name)
        for c in _ORDER
        if counts[c] or c == _ORDER[0]
    ]
    return t("separator").join(parts)


def _notable(result: Comparison) -> list[Compared]:
    return sorted(
        (c for c in result.cases if _group(c) != "passing" or c.flaky), key=lambda c: _ORDER.index(_group(c))
    )


def markdown(result: Comparison, t: Words) -> str:
    notable = [(case, _label(case, result.base_name, t)) for case in _notable(result)]
    for room in (20, 5, 1):
        text = render(
            "compare.md",
            t,
            result=result,
            room=room,
            headline=headline(result, t),
            matrices=_matrices(result, t),
            notable=[(case, label) for case, label in notable if _group(case) != "both_wrong"],
            both_wrong=[case for case, _ in notable if _group(case) == "both_wrong"],
            evidence=evidence,
            sentence=sentence,
            upstream=[view.title for view in bisection.views(result, t)],
        )
        if len(text) <= MAX_BODY:
            break
    return text


def verdict(result: Comparison, t: Words) -> str:
    lines = [headline(result, t)]
    # Skipped tests are only counted, unless the reason is the machine.
    listed = [
        c for c in _notable(result) if _group(c) != "not_run" or "fault" in (c.before.status, c.after.status)
    ]
    for case in listed[:_MOST_LISTED]:
        error = shortened(case.after.summary, 150) if case.after.failure else ""
        if case.ruling and (case.ruling.source or not error):
            error = evidence(case.ruling, t)
        error = error and t("colon") + error
        lines.append(f"  {shortened(case.id, 120)}{t('colon')}{_label(case, result.base_name, t)}{error}")
    if len(listed) > _MOST_LISTED:
        lines.append(f"  {t('more', count=len(listed) - _MOST_LISTED)}")
    lines += [f"{result.upstream}{t('colon')}{view.title}" for view in bisection.views(result, t)]
    if result.coverage and result.coverage.lines:
        lines.append(t("compare.coverage", **result.coverage.model_dump()))
    return "\n".join(lines + [t.note(remark) for remark in result.notes] + [result.incomplete or ""]).rstrip()
