"""What `watch` and `triage` post about a finding."""

from wheelhound._core import notes
from wheelhound._core.notes import Note
from wheelhound._core.results import Finding
from wheelhound._core.secrets import redact
from wheelhound._core.watching import Filing
from wheelhound.reports import bisection
from wheelhound.reports.names import title_names
from wheelhound.reports.render import no_pings, render
from wheelhound.reports.words import Words
from wheelhound.trackers.base import MAX_BODY, MAX_TITLE


def issue_title(filing: Filing, t: Words) -> str:
    if filing.finding:
        title = bisection.views(filing.result, t)[0].title
    else:
        tests = title_names((case.test for case in filing.drifted), t)
        named = [
            note.values for note in filing.differences if note.code in ("package_release", "package_added")
        ]
        releases = t("separator").join(f"{each['package']} {each['bad']}" for each in named)
        title = t(f"watch.{'release' if releases else filing.kind}_title", tests=tests, releases=releases)
    return no_pings(redact(title))[:MAX_TITLE]


def issue_text(filing: Filing, t: Words) -> tuple[str, str]:
    """Return the title and the body of a filing's issue."""
    if not filing.finding:
        return issue_title(filing, t), render("drift.md", t, filing=filing)[:MAX_BODY]
    # Release 0.1.0 stored a doubt and mentions together.
    finding = filing.finding if filing.finding.may_mention else filing.finding.but(mention=[])
    return bisection.issue(bisection.views(filing.result.but(findings=[finding]), t)[0], t)


def cause_name(finding: Finding) -> str:
    """Return a finding's PR, else its commit, else its range."""
    if culprit := finding.culprit:
        return f"#{culprit.leading_pr}" if culprit.leading_pr else culprit.commit[:10]
    return f"{finding.before.name} → {finding.after.name}"


def blame(finding: Finding) -> Note:
    """Return the note that names a finding's PR, or its range."""
    is_change = finding.is_unproven and finding.kind == "regression"
    if culprit := finding.culprit:
        number, commit = culprit.leading_pr, culprit.commit[:10]
        by = f"#{number} ({commit})" if number else commit
        return notes.changed_by("change" if is_change else finding.kind, by, culprit.subject)
    return notes.changed_between(
        "change" if is_change else finding.kind, finding.before.name, finding.after.name
    )
