"""What differs between a real tracker and the obvious reading of its API."""

import uuid

import pytest
from ticks import SUITE, actions, tick
from world import returns

from wheelhound._core.config import TrackerSettings
from wheelhound.trackers import connect
from wheelhound.trackers.base import comment_once, marker


def test_a_transferred_issue_is_left_alone_and_so_is_its_namesake(broken, github):
    github.add("another")
    project = broken(SUITE + github.settings)
    tick()
    moved = 301, {"Location": f"{github.url}/api/v3/repos/o/core/issues/1"}
    github.interfere = lambda method, path, done: moved if path.endswith("/o/r/issues/2") else None
    project.commit(returns(1))
    assert (actions(tick()), github.issues[0]["state"], github.comments) == ([], "open", [])


@pytest.mark.parametrize("status", [403, 409, 500])
def test_a_refused_lookup_of_people_does_not_stop_the_filing(broken, github, status):
    broken(SUITE + github.settings)
    github.interfere = lambda method, path, done: (status, {}) if "/commits/" in path else None
    assert actions(tick()) == ["filed"]


@pytest.mark.parametrize("login", ["hound", None])
def test_a_strangers_marker_on_github(github, login):
    github.login = login
    github.add("a report")
    github.add_comment(1, marker("triage") + "theirs", "stranger")
    tracker = connect(TrackerSettings(kind="github", url=github.url, repo="o/r"))
    for text in ("first", "second"):
        comment_once(tracker, 1, "triage", text)
    assert [comment["body"].split()[-1] for comment in github.comments] == ["theirs", "second"]


@pytest.mark.parametrize("scope", ["all", "write:issue"])
def test_a_strangers_marker_on_gitea(gitea, monkeypatch, scope):
    monkeypatch.setenv("GITEA_TOKEN", gitea.tokens[scope])
    tracker = connect(TrackerSettings(kind="gitea", url=gitea.url, repo=gitea.repo))
    tracker.create("ours", "")
    gitea.api("POST", "/issues/1/comments", gitea.tokens["stranger"], body=marker("triage") + "theirs")
    for text in ("first", "second"):
        comment_once(tracker, 1, "triage", text)
    assert [body.split()[-1] for body in gitea.comments(1)] == ["theirs", "second"]


def test_gitea_labels_of_the_organisation_and_of_later_pages(broken, gitea):
    owner = gitea.api("POST", "/orgs", username=uuid.uuid4().hex)["username"]
    gitea.repo = gitea.api("POST", f"/orgs/{owner}/repos", name="qa")["full_name"]
    gitea.api("POST", f"/orgs/{owner}/labels", name="shared", color="#ff0000")
    for number in range(55):
        gitea.api("POST", "/labels", name=f"l{number:02}", color="#ff0000")
    broken(SUITE + gitea.settings + 'labels = ["shared", "l54", "typo"]')
    assert [(event["action"], event["title"]) for event in tick()["events"]][1:] == [("unlabelled", "typo")]
    assert {label["name"] for label in gitea.issues()[0]["labels"]} == {"shared", "l54"}
