"""From a line of the log to the PR and the person that people should be sent to."""

import re
from collections.abc import Sequence

from wheelhound._core.errors import UsageError
from wheelhound._core.model import Commit
from wheelhound._core.text import plain
from wheelhound.builds import messages
from wheelhound.builds.git import Entry, Repository
from wheelhound.builds.messages import PullRequest

_MOST_TRACED = 60  # each costs a few calls of git
_MOST_ISSUES = 2  # that one person's PR is taken to be about
_LASTING_BRANCH = re.compile(
    r"(?i)(?:from \S+?[/:]|branch '(?:\S+/)?|^Merge |^Sync )"
    r"(?:main|master|develop|dev|stable|(?:release|maint|maintenance|stable)[-/]\S+|v?\d+\.[\dx.]+)(?:['\s]|$)"
)


def pull_request_of(repository: Repository, entry: Entry) -> PullRequest | None:
    """Return the PR that merged a commit, with its page if that is known."""
    web = repository.web_url
    found = messages.pull_request(entry.subject, entry.body, web and web.rpartition("/")[2])
    return found and found._replace(url=found.url or _page(repository, entry, found.number))


def _page(repository: Repository, entry: Entry, number: int) -> str | None:
    web = repository.web_url or ""
    if "gitlab" in web or re.search(rf"!{number}\b", f"{entry.subject} {entry.body}"):
        kind = "-/merge_requests"
    elif "bitbucket" in web:
        kind = "pull-requests"
    else:
        kind = "pull" if "github" in web else "pulls"
    return f"{web}/{kind}/{number}" if web else None


def listed(repository: Repository, entry: Entry) -> Commit:
    """Return what the commit's own message says."""
    pr = pull_request_of(repository, entry)
    own_page = repository.web_url and f"{repository.web_url}/commit/{entry.sha}"
    return Commit(
        commit=entry.sha,
        pr=pr and pr.number,
        subject=plain(entry.subject),
        author=plain(entry.author),
        email=entry.email,
        url=pr.url if pr else messages.review_url(entry.body) or own_page,
    )


def attributed(repository: Repository, entries: Sequence[Entry]) -> list[Commit]:
    """Return these commits as reports name them. A few are traced to their original PRs and authors."""
    if len(entries) > _MOST_TRACED:
        return [listed(repository, entry) for entry in entries]
    return [_traced(repository, entry) for entry in entries]


def brought_by(repository: Repository, merge: Entry) -> list[Entry]:
    """Return the commits that a merge brings in, by first parents and oldest first."""
    first, *others = merge.parents.split() or [""]
    try:
        return [entry for parent in others for entry in repository.chain(first, parent)[1:]]
    except UsageError:  # a merge of an unrelated history
        return []


def merges_a_branch(repository: Repository, merge: Entry, brought: Sequence[Entry]) -> bool:
    """Tell whether a merge carries other people's changes, and is not one PR with commits of its own."""
    own = pull_request_of(repository, merge)
    if own is None:
        return bool(brought)
    others = {
        pr.number: entry for entry in brought if (pr := pull_request_of(repository, entry)) and pr != own
    }
    has_many_hands = len({entry.email for entry in brought}) > 1
    if _is_lasting(repository, merge):
        return bool(others) or has_many_hands
    # In a PR's own commits, `(#12)` is as a rule the issue that it is about.
    by_merges = any(len(entry.parents.split()) > 1 for entry in others.values())
    return by_merges or len(others) > _MOST_ISSUES or len({entry.email for entry in others.values()}) > 1


def _is_lasting(repository: Repository, merge: Entry) -> bool:
    """Tell whether the merged branch is one of the project's own, and not a contributor's copy of it."""
    if found := re.search(r"^Merge pull request #\d+ from ([\w.-]+)[/:](\S+)", merge.subject):
        owner = repository.web_url and repository.web_url.split("/")[-2]
        if found[1].lower() != owner.lower() if owner else found[2] in ("main", "master"):
            return False
    return any(map(_LASTING_BRANCH.search, (merge.subject, merge.body.partition("\n")[0])))


def _traced(repository: Repository, entry: Entry) -> Commit:
    commit, brought = listed(repository, entry), brought_by(repository, entry)
    if merges_a_branch(repository, entry, brought):
        inner = _traced(repository, brought[0]) if len(brought) == 1 else None
        if not (inner and inner.leading_pr) or inner.leading_pr == commit.pr:
            return commit
        carried = {"original_pr": inner.leading_pr, "original_url": inner.original_url or inner.url}
        return commit.but(**carried, author=inner.author, email=inner.email)
    original = _original(repository, entry, brought, commit.pr)
    if original is None:
        return commit.but(**_person(entry, brought, messages.says_backport(entry.subject)))
    pr, source = original
    person = _person(source, brought_by(repository, source)) if source else _person(entry, brought, True)
    if pr is None or pr.number == commit.pr:
        return commit.but(**person)
    return commit.but(original_pr=pr.number, original_url=pr.url, **person)


def _person(entry: Entry, brought: Sequence[Entry], is_backport: bool = False) -> dict[str, str]:
    """A merge's own author only pressed the button."""
    writers = [(each.author, each.email) for each in brought if len(each.parents.split()) == 1]
    people = [person for person in writers if not messages.is_bot(*person)]
    author, email = max(people, key=people.count) if people else (entry.author, entry.email)
    if is_backport and messages.is_bot(author, email):
        author, email = messages.co_author(entry.body) or ("", "")
    return {"author": plain(author), "email": email}


def _original(
    repository: Repository, entry: Entry, brought: Sequence[Entry], own: int | None
) -> tuple[PullRequest | None, Entry | None] | None:
    """Return the PR that a backport carries and the commit that merged it, as far as each is known."""
    parts = [entry, *brought]
    picks = [sha for part in parts for sha in messages.picked_from(part.body)]
    sources = [_merged_as(repository, sha) for pick in picks if (sha := repository.commit_of(pick))]
    subject, body = map(messages.without_reverted, (entry.subject, entry.body))
    titles = {messages.title(part.subject) for part in parts}
    if picks and not _is_all_picked(repository, entry, brought, sources):
        return None
    prs = {pull_request_of(repository, source) for source in sources}
    if len(prs) > 1 and len(picks) == 2 and picks[0] in sources[1].body:
        sources, prs = sources[:1], {pull_request_of(repository, sources[0])}  # a pick of a pick
    if len(prs) > 1:
        return None  # several PRs in one
    if sources and prs != {None}:
        return prs.pop(), sources[0]
    stated = messages.stated_original(subject, body)
    if picks and not stated and not sources:
        trailer = messages.pull_request("", entry.body)
        stated = trailer.number if trailer and trailer.number != own else None
        stated = stated or messages.inherited_number(subject)
    numbers = [stated] if stated else [n for n in messages.other_numbers(subject, body) if n != own]
    merged = _merged_elsewhere(repository, entry, numbers)
    if stated:
        return PullRequest(stated, _page(repository, entry, stated)), merged.get(stated)
    is_backport = bool(picks) or messages.says_backport(f"{subject} {body[:200]}")
    likely = [source for source in merged.values() if is_backport or titles & _titles(repository, source)]
    if len(likely) == 1:
        return pull_request_of(repository, likely[0]), likely[0]
    return (None, sources[0]) if sources else None


def _is_all_picked(
    repository: Repository, entry: Entry, brought: Sequence[Entry], sources: list[Entry]
) -> bool:
    """Tell whether a change is about what it picked. A PR may pick up a fix beside its own work."""
    before = entry.parents.split()[:1]
    if before and sources and all(repository.is_ancestor(source.sha, before[0]) for source in sources):
        return False
    heading = entry.body.partition("\n")[0] if brought else ""
    if messages.says_backport(messages.without_reverted(f"{entry.subject} {heading}")):
        return True
    called = {messages.title(entry.subject), messages.title(heading)}
    if any(called & _titles(repository, source) for source in sources):
        return True
    if brought:
        return all(messages.picked_from(each.body) or len(each.parents.split()) > 1 for each in brought)
    return messages.squashed_commits(entry.body) <= max(len(messages.picked_from(entry.body)), 1)


def _titles(repository: Repository, entry: Entry) -> set[str]:
    """Return what a change is called. A merge has its PR's title in its body, or only in its commits."""
    subjects = [
        entry.subject,
        entry.body.partition("\n")[0],
        *(each.subject for each in brought_by(repository, entry)),
    ]
    return set(map(messages.title, subjects)) - {""}


def _merged_as(repository: Repository, commit: str) -> Entry:
    """Return the commit itself, or the merge of the PR that it is a part of."""
    entry = repository.entry(commit)
    merge = repository.merge_of(commit, repository.resolve(None))
    if not (merge and pull_request_of(repository, merge)):
        return entry
    is_own_pr = pull_request_of(repository, entry) and merges_a_branch(
        repository, merge, brought_by(repository, merge)
    )
    return entry if is_own_pr else merge


def _merged_elsewhere(repository: Repository, entry: Entry, numbers: Sequence[int]) -> dict[int, Entry]:
    """Return the commits that merged these PRs on other branches. An issue's number has none."""
    found: dict[int, Entry] = {}
    for other in repository.mentioning(numbers) if numbers else ():
        pr = pull_request_of(repository, other)
        if pr and pr.number in numbers and not repository.is_ancestor(other.sha, entry.sha):
            found.setdefault(pr.number, other)
    return found
