"""Changes to what one filing says."""

from wheelhound._core import notes
from wheelhound._core.notes import Note
from wheelhound._core.results import Finding, Setting
from wheelhound._core.watching import Filing, case_key
from wheelhound.reports.issues import blame
from wheelhound.workflows.watch import causes


def describe(filing: Filing, settings: list[Setting]) -> None:
    """Add the settings that it lacks."""
    have = {(setting.environment, setting.suite) for setting in filing.result.settings}
    filing.result.settings += [s for s in settings if (s.environment, s.suite) not in have]


def is_back(finding: Finding) -> list[Note]:
    """Return the comment for a failure that has returned."""
    return [notes.RETURNED, blame(finding), notes.mention(names=" ".join(finding.mention))]


def reopen(filing: Filing, remark: list[Note]) -> None:
    """Open it again with this comment, if it was we who closed it."""
    if filing.closed and not (filing.wrong or filing.left_alone):
        filing.closed = False
        last = filing.remarks[filing.posted_remarks :][-1:]
        if last and last[0][0].code == "gave_way":  # nobody has heard that it went
            filing.remarks.pop()
        else:
            filing.remarks.append(remark)


def combined(lead: Finding, other: Finding) -> Finding:
    """Return a finding with the cases of another, which may have been seen between other builds."""
    known = set(map(case_key, lead.cases))
    if known.issuperset(map(case_key, other.cases)):
        return lead
    if (lead.before.ref, lead.after.ref) == (other.before.ref, other.after.ref):
        return lead.merged(other)
    cases = [case.but(builds=other.sides(case)) for case in other.cases if case_key(case) not in known]
    remarks = {
        case.environment: notes.wider_in(case.environment, *(side.name for side in other.sides(case)))
        for case in cases
        if not causes.is_same(lead, other)
    }
    return lead.merged(other.only(cases).but(notes=list(remarks.values()), doubts=[], trials=[], mention=[]))


def join(filing: Filing, finding: Finding) -> None:
    """Add the cases of a finding with its cause, or with a range that holds that."""
    lead, known = filing.result.findings[0], set(map(case_key, filing.cases))
    is_rewritten = causes.is_same(lead, finding) and lead.after.ref != finding.after.ref
    filing.result.findings = [combined(finding, lead) if is_rewritten else combined(lead, finding)]
    unsaid = filing.remarks[filing.posted_remarks :]
    kept = [remark for remark in unsaid if remark[0] not in (notes.COMMIT_GONE, notes.TEST_REMOVED)]
    if kept != unsaid:  # the commit is back under another hash, or the test under another name
        filing.remarks[filing.posted_remarks :], filing.closed = kept, False
    for case in finding.cases:
        if case_key(case) in known:  # its next fix is news again
            filing.credited.pop(case.test, None)
    if new := [f"{case.test} ({case.environment})" for case in finding.cases if case_key(case) not in known]:
        reopen(filing, [notes.also_breaks(new)])
    reopen(filing, is_back(finding))


def narrow(filing: Filing, finding: Finding) -> None:
    """Put a finding with fewer suspects in the place of its range."""
    filing.result = filing.result.but(
        findings=[combined(finding, filing.result.findings[0])], good=finding.before, bad=finding.after
    )
    filing.kind, filing.wheels = "culprit" if finding.culprit else "range", {}
    filing.causes[-1:] = [causes.cause_of(finding)]
    if filing.attempted_at and finding.culprit and not filing.closed:  # an edit tells nobody
        filing.remarks.append(
            [notes.NARROWED, blame(finding), notes.mention(names=" ".join(finding.mention))]
        )
