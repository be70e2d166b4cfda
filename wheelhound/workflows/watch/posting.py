"""Keep each filing's issue up to date, exactly once: intent is stored before a request, and checked after."""

from datetime import UTC, datetime, timedelta

from wheelhound._core import notes
from wheelhound._core.journal import now
from wheelhound._core.results import Event
from wheelhound._core.text import digest
from wheelhound._core.watching import Filing
from wheelhound.reports.issues import issue_text
from wheelhound.reports.render import render
from wheelhound.reports.words import Words
from wheelhound.trackers.base import Issue, Tracker, comment_once, marker, name_in
from wheelhound.workflows.watch.filings import Filings

WRONG_LABEL = "wheelhound:wrong"


class Poster:
    def __init__(self, filings: Filings, tracker: Tracker, t: Words) -> None:
        self._filings, self._tracker, self._t = filings, tracker, t

    def _due(self, filing: Filing) -> list[Event]:
        """Return what the filing's issue lacks, in the order of posting."""
        title, body = issue_text(filing, self._t)
        due = []
        if filing.number is None or filing.posted_text != digest(title, body):
            due.append(("filed" if filing.number is None else "updated", body))
        for remark in filing.remarks[filing.posted_remarks :]:
            if filing.failing and not filing.closed and remark[0] in filing.credited.values():
                remark = [*remark, notes.still_failing(list(filing.failing))]
            shown = [note for note in remark if note.code != "mention" or _may_mention(filing)]
            due.append(("commented", render("remark.md", self._t, notes=shown)))
        if filing.closed != filing.posted_closed or filing.changing_state:
            due.append(("closed" if filing.closed else "reopened", ""))
        return [Event(action=action, title=title, url=filing.url, text=text) for action, text in due]

    def planned(self) -> list[Event]:
        """Return what `post` would do, without asking the tracker."""
        return [
            event
            for filing in self._filings.all.values()
            if not filing.is_done
            for event in self._due(filing)
        ]

    def post(self, filing: Filing, events: list[Event]) -> None:
        """Bring the filing's issue up to date. Events are added as they happen, so an error loses none."""
        if filing.is_done:
            return
        issue = self._tracker.issue(filing.number) if filing.number else self._create(filing, events)
        if issue and name_in(issue.body) not in (None, filing.nonce):
            issue = None  # ours was deleted, and its number given to another
        if issue and WRONG_LABEL in issue.labels:
            self._filings.retract(filing)
        if (
            not issue
            or issue.moved
            or (issue.closed and not filing.posted_closed and not filing.changing_state)
        ):
            filing.left_alone, filing.url = True, issue.url if issue else filing.url
            self._filings.save(filing)
            return
        self._add_people(filing)
        for event in self._due(filing):
            if event.action == "updated":
                self._tracker.edit(issue.number, event.title, marker(filing.nonce) + event.text)
                filing.posted_text = digest(event.title, event.text)
            elif event.action == "commented":
                comment_once(
                    self._tracker, issue.number, f"{filing.nonce}-{filing.posted_remarks}", event.text
                )
                filing.posted_remarks += 1
            else:
                filing.changing_state = True
                self._filings.save(filing)
                self._tracker.set_closed(issue.number, filing.closed)
                filing.posted_closed, filing.changing_state = filing.closed, False
            self._filings.save(filing)
            events.append(event.model_copy(update={"text": ""}))

    def _add_people(self, filing: Filing) -> None:
        finding = filing.finding
        if finding and finding.culprit and finding.may_mention and filing.people_of != finding.culprit.commit:
            filing.people_of = finding.culprit.commit
            people = self._tracker.people(filing.people_of) + finding.mention
            filing.result.findings = [finding.but(mention=list(dict.fromkeys(people)))]
            self._filings.save(filing)

    def _create(self, filing: Filing, events: list[Event]) -> Issue:
        issue = None
        if filing.attempted_at:
            # The listing, and not the search, whose index lags. A day allows for the two clocks.
            since = (datetime.fromisoformat(filing.attempted_at) - timedelta(days=1)).astimezone(UTC)
            listed = self._tracker.issues(since=f"{since:%Y-%m-%dT%H:%M:%SZ}")
            ours = [each for each in listed if each.body.startswith(marker(filing.nonce).strip())]
            issue = min(ours, key=lambda each: each.number, default=None)
        if issue is None:
            self._add_people(filing)
            title, body = issue_text(filing, self._t)
            filing.attempted_at, filing.posted_text = filing.attempted_at or now(), digest(title, body)
            self._filings.save(filing)
            issue = self._tracker.create(title, marker(filing.nonce) + body)
        filing.number, filing.url = issue.number, issue.url
        self._filings.save(filing)
        events.append(Event(action="filed", title=issue.title, url=issue.url))
        if lacking := [
            label for label in self._tracker.labels if label.lower() not in map(str.lower, issue.labels)
        ]:
            events.append(Event(action="unlabelled", title=", ".join(lacking), url=issue.url))
        return issue


def _may_mention(filing: Filing) -> bool:
    return not filing.finding or filing.finding.may_mention
