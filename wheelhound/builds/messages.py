"""What a commit's message says about the PR that merged it, and about where the change came from."""

import re
from typing import NamedTuple

from wheelhound._core.text import half_width

_N = r"(\d{1,9})\b"
_IN_SUBJECT = [
    re.compile(pattern)
    for pattern in (
        rf"^Merge pull request '.*' \(#{_N}\) from ",  # Gitea
        rf"^(?:Merge pull request|Merged? PR|(?:Auto|Rollup) merge of) #?{_N}",
        rf"^Merged in .* \(pull request #{_N}\)",  # Bitbucket
        rf"\(\s*[#!]{_N}\s*\)[\s.。]*$",  # a squash
        rf"^PR #{_N}:",  # Copybara
    )
]
_LINK_TRAILER = re.compile(
    r"(?im)^ *(?:Pull[- ]Request(?: resolved)?:|PR-URL:|PR:|Reviewed-on:|Part-of:|Merge-request:"
    r"|Imported from GitHub PR|COPYBARA_INTEGRATE_REVIEW=|See merge request) *<?"
    rf"(https?://[^\s>]+?/([^/\s]+)/(?:pulls?|-/merge_requests|merge_requests|pull-requests)/{_N})"
)
_NUMBER_TRAILER = re.compile(
    rf"(?im)^ *(?:See merge request|GitHub-Pull-Request:|Pull[- ]Request(?: resolved)?:) +(?:\S*/)?([\w.-]*)[#!]{_N}"
)
_REVIEW = re.compile(r"(?m)^(?:Differential Revision|Reviewed-on): +(https?://[^\s<>]+)$")
_PICKED = re.compile(r"(?i)cherry[- ]picked from(?: commit)? ([0-9a-f]{7,64})\b")
_BACKPORT = r"(?:back-?port(?:ed|s|ing)?|cherry[- ]?pick(?:ed|s)?)"
# A branch's tag alone says little: `[3.12] Title (GH-13) (#90)` is a backport, and `[3.12] Mend #13 (#90)` is not.
_SAYS_BACKPORT = re.compile(
    rf"(?i)\b{_BACKPORT}\b|^\[(?:v|release/|stable/)?\d+\.\d+[\w.]*\](?=.*\((?:#|GH-)\d+\)\s*\((?:#|GH-)\d+\))"
)
_REVERTED = re.compile(r'(?i)(?<=revert)(?: +".*"|-\d+-\S+|(?:s|ed)? (?:of )?(?:PR )?#\d+)')
# The forms of bots, in which the number can only be a PR's.
_BACKPORT_OF_A_PR = re.compile(
    rf"(?i)\b{_BACKPORT} (?:of )?(?:PR|pull request) #{_N}|\[PR #{_N}/[0-9a-f]+ backport\]"
    rf"|/backports/\S+/pr-{_N}|\bauto-backport-of-pr-{_N}|\(backport #{_N}\)"
)
_BOT = re.compile(r"(?i)\[bot\]|\bbot\b|[-_]bot@|mergebot|meeseeks|miss.islington|patchback")


class PullRequest(NamedTuple):
    number: int
    url: str | None = None  # where the message gives one


def pull_request(subject: str, body: str = "", repository: str | None = None) -> PullRequest | None:
    """Return the PR that merged a commit. A number in a revert's quotes, or of another `repository`, is not it."""
    subject = half_width(subject)
    trailers = [(PullRequest(int(n), url), name) for url, name, n in _LINK_TRAILER.findall(body)]
    trailers += [(PullRequest(int(n)), name) for name, n in _NUMBER_TRAILER.findall(body)]
    own = [pr for pr, name in trailers if not (name and repository) or name.lower() == repository.lower()]
    named = next((int(found[1]) for pattern in _IN_SUBJECT if (found := pattern.search(subject))), None)
    if named is None:
        return own[-1] if own else None
    # The trailer is written by the tool that merged it, and the title by a person, who may mean an issue.
    is_plain = not (picked_from(body) or says_backport(subject) or subject.startswith(("Revert", "Merge")))
    if len({pr.number for pr in own}) == 1 and is_plain and own[0].number > named:
        return own[0]
    return next((pr for pr in own if pr.number == named), PullRequest(named))


def review_url(body: str) -> str | None:
    """Return the page of a change that was reviewed without a PR, as in Phabricator or Gerrit."""
    return next(reversed(_REVIEW.findall(body)), None)


def picked_from(body: str) -> list[str]:
    """Return the commits that `git cherry-pick -x` recorded, the original first."""
    return _PICKED.findall(body)


def says_backport(subject: str) -> bool:
    return bool(_SAYS_BACKPORT.search(half_width(subject)))


def stated_original(subject: str, body: str) -> int | None:
    """Return the PR that a backport names in a form that leaves no doubt."""
    found = _BACKPORT_OF_A_PR.search(half_width(subject)) or _BACKPORT_OF_A_PR.search(body.partition("\n")[0])
    if not found or re.match(r"(?i)\s*(?:,|and|&|\+)\s*(?:PR )?#\d", found.string[found.end() :]):
        return None  # none, or several
    return int(next(filter(None, found.groups())))


def without_reverted(text: str) -> str:
    """Return a message less what it quotes of a change that it reverts."""
    return _REVERTED.sub("", text)


def squashed_commits(body: str) -> int:
    """Return how many commits a squash lists."""
    return len(re.findall(r"(?m)^\* \S", body))


def inherited_number(subject: str) -> int | None:
    """Return the first number of `Title (#1) (#2)`. It is the original PR's, or an issue's."""
    found = re.search(rf"\((?:#|GH-){_N}\)\s*\(#\d+\)\W*$", half_width(subject))
    return int(found[1]) if found else None


def other_numbers(subject: str, body: str) -> list[int]:
    """Return the numbers that may be those of an original PR: in the title, in a branch's name, after "backport"."""
    text = half_width(subject)
    found = re.findall(rf"(?i)(?:#|GH-){_N}", text)
    found += re.findall(rf"(?i){_BACKPORT}[-_/ ](?:of |pr[-_ ]?|gh-)*#?{_N}(?!\.\d)", f"{text}\n{body}")
    return list(dict.fromkeys(map(int, found)))


def title(subject: str) -> str:
    """Return a subject without its numbers and its tags, to compare it with another."""
    return re.sub(r"\((?:#|GH-)\d+\)|^(?:\s*\[[^\]]*\])+", "", half_width(subject)).strip().lower()


def is_bot(author: str, email: str) -> bool:
    return bool(_BOT.search(f"{author} {email}"))


def co_author(body: str) -> tuple[str, str] | None:
    """Return the name and the address of the first person whom a message credits."""
    people = re.findall(r"(?im)^Co-authored-by: *(.+?) *<(.+)>", body)
    return next((person for person in people if not is_bot(*person)), None)
