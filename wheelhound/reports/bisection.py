"""A bisection as an issue, a page and a few lines for the terminal."""

from wheelhound._core.results import Result
from wheelhound._core.secrets import redact
from wheelhound._core.text import shortened, tail
from wheelhound.reports.asides import reason, without_findings
from wheelhound.reports.plots import error_plot, search_plot
from wheelhound.reports.render import no_pings, render
from wheelhound.reports.view import View
from wheelhound.reports.words import Words
from wheelhound.trackers.base import MAX_BODY, MAX_TITLE


def views(result: Result, t: Words) -> list[View]:
    return [View(finding, result.settings, result.branch, t) for finding in result.findings]


def issue(view: View, t: Words) -> tuple[str, str]:
    """Return the title and the body. Long lists are cut until the body fits."""
    for room in (10, 5, 2, 1):
        body = render("finding.md", t, view=view, room=room)
        if len(body) <= MAX_BODY:
            break
    return no_pings(redact(view.title))[:MAX_TITLE], body[:MAX_BODY]


def markdown(result: Result, t: Words) -> str:
    issues = [issue(view, t) for view in views(result, t)]
    return render(
        "result.md", t, result=result, reason=reason, issues=issues, nothing=without_findings(result, t)
    )


def html(result: Result, t: Words, has_logs: bool = True) -> str:
    """Return the page. If it `has_logs`, they lie in `logs/` beside it."""
    helpers = {"search_plot": search_plot, "error_plot": error_plot, "reason": reason}
    return render(
        "result.html",
        t,
        result=result,
        views=views(result, t),
        has_logs=has_logs,
        nothing=without_findings(result, t),
        **helpers,
    )


def verdict(result: Result, t: Words) -> str:
    lines = [] if result.findings else [without_findings(result, t)]
    colon = t("colon")
    for view in views(result, t):
        finding = view.finding
        lines.append(view.title)
        if culprit := finding.culprit:
            author = f"({culprit.author})" if culprit.author else None
            words = culprit.commit[:10], culprit.subject, author, culprit.original_url or culprit.url
            lines.append("  " + " ".join(filter(None, words)))
        elif finding.suspects:
            lines.append(f"  {t('suspects', count=len(finding.suspects))}{colon.strip()}")
            lines += [f"    {suspect.commit[:10]} {suspect.subject}" for suspect in view.ranked[:10]]
            if len(view.ranked) > 10:
                lines.append(f"    {t('more', count=len(view.ranked) - 10)}")
        caption, failing, _ = view.sides(view.groups[0].case)[0]
        lines += [f"  {label}{colon}{value}" for label, value in view.summary if label != t("symptom")]
        lines.append(f"  {caption}{colon}{failing.summary}")
        if ruling := view.ruling(view.groups[0].case):
            lines.append(f"  {t('referee.title')}{colon}{ruling}")
        lines += [
            f"  {t.details[k]}{colon}{v}"
            for k, v in failing.details.items()
            if k in t.details and "\n" not in str(v)
        ]
        lines += [f"  {t('doubtful')}{colon}{t.note(doubt)}" for doubt in finding.doubts]
        lines += [f"  {t.note(remark)}" for remark in finding.notes]
        lines += [f"  {label}{colon}{text}" for label, text in view.why.sentences]
        lines += [f"    {line}" for line in view.why.short_patch.splitlines()]
    shown = sorted(result.set_aside, key=lambda aside: aside.reason == "untestable")[:5]
    for aside in shown:
        lines.append(f"{shortened(aside.test, 120)} {reason(aside, t)}")
        if aside.reason == "untestable":
            blocked = [
                shortened(o.summary, 80)
                for o in (aside.good, aside.bad)
                if o and o.status in ("untestable", "fault")
            ]
            lines[-1] += f" ({blocked[0]})" if blocked else ""
        for label, outcome in (("good", aside.good), ("bad", aside.bad)):
            if outcome and not result.findings and aside is shown[0]:
                lines.append(f"  {t(label)}{colon}{outcome.status}")
                lines += [f"    {line}" for line in tail(outcome.text, 6).splitlines()]
    if len(result.set_aside) > 5:
        lines.append(f"{t('set_aside')}{colon}{t('more', count=len(result.set_aside) - 5)}")
    lines += [t.note(remark) for remark in result.notes]
    if result.gaps:
        name, why = next(iter(result.gaps.items()))
        lines.append(
            f"{t('gaps')} ({len(result.gaps)}){colon}{name}, {shortened(why.partition(chr(10))[0], 200)}"
        )
    if result.incomplete:
        lines.append(f"{t('incomplete')}{colon}{result.incomplete}")
    return "\n".join(lines)
