"""Read a git repository: the user's checkout as it is, or our own blobless copy of a remote one."""

import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from wheelhound._core.config import is_url
from wheelhound._core.errors import MachineError, UsageError
from wheelhound._core.home import Home
from wheelhound._core.model import Commit
from wheelhound._core.secrets import without_login
from wheelhound._core.text import digest, half_width, plain

_MERGE = re.compile(r"(?:Merge pull request|Merged? PR|(?:Auto|Rollup) merge of) #?(\d{1,9})\b")
_GITEA_MERGE = re.compile(r"Merge pull request '.*' \(#(\d{1,9})\) from ")
_SQUASH = re.compile(r"\(\s*#(\d{1,9})\s*\)[\s.。]*$")


def pr_number(subject: str) -> int | None:
    """Return the PR that merged a commit. A number inside a revert's quotes is another PR's."""
    subject = half_width(subject)
    found = _GITEA_MERGE.match(subject) or _MERGE.match(subject) or _SQUASH.search(subject)
    return int(found[1]) if found else None


def parse_date(ref: str) -> datetime | None:
    """Return the time that a REF stands for, if it is a date. A day means its end; a time without a zone is UTC."""
    if not re.match(r"\d{4}-\d\d-\d\d($|[T ])", ref):
        return None
    try:
        moment = datetime.fromisoformat(ref)
    except ValueError:
        raise UsageError(f"{ref} is not a valid date. Write it as 2025-03-31 or 2025-03-31T14:00.") from None
    moment += timedelta(days=1, seconds=-1) if len(ref) == 10 else timedelta()
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class Entry(NamedTuple):
    """One line of the log."""

    sha: str
    parents: str
    author: str
    email: str
    subject: str


class Repository:
    """A history to read. A URL is fetched into the cache first."""

    def __init__(self, location: str, home: Home, branch: str | None = None) -> None:
        if not shutil.which("git"):
            raise UsageError("git is not on PATH. Install it, or bisect releases with --package alone.")
        from git import Git

        self._branch, remote = branch, is_url(location)
        self.path = home.cache / "repos" / digest(without_login(location)) if remote else Path(location)
        if remote:
            self.path.mkdir(parents=True, exist_ok=True)
        self._git = Git(self.path)
        self._git.update_environment(GIT_TERMINAL_PROMPT="0", GIT_OPTIONAL_LOCKS="0")
        if remote:
            with home.lock(f"repo-{self.path.name}"):
                self._fetch(location)
        elif not self.path.is_dir() or self._ask("rev-parse", "--git-dir") is None:
            raise UsageError(f"{location} is not a git repository that this user may read. Correct --repo.")
        else:
            self.path = Path(self._ask("rev-parse", "--show-toplevel") or self.path)
        origin = location if remote else self._ask("config", "--get", "remote.origin.url") or ""
        web = re.fullmatch(
            r"(?:(https?://[^/]+)/|(?:ssh://)?\w+@([^:/]+)(?::\d+/|[:/]))(.+?)(?:\.git)?/?", origin
        )
        self.web_url = without_login(f"{web[1] or 'https://' + web[2]}/{web[3]}") if web else None

    def _call(self, *arguments: str) -> tuple[int, str, str]:
        command = ["git", "-c", "core.quotePath=false", "-c", "log.showSignature=false", *arguments]
        result = self._git.execute(
            command, with_extended_output=True, with_exceptions=False, stdout_as_string=False
        )
        return result[0], result[1].decode(errors="replace"), result[2]

    def _ask(self, *arguments: str) -> str | None:
        status, output, _ = self._call(*arguments)
        return None if status else output

    def _must(self, *arguments: str) -> str:
        status, output, error = self._call(*arguments)
        if status:
            raise MachineError(f"git {arguments[0]} failed in {self.path}: {error}")
        return output

    def _fetch(self, url: str) -> None:
        public = without_login(url) if url.startswith("http") else url
        if public != url:  # through the environment, so that the login is never written to disk
            rewrite = {"GIT_CONFIG_KEY_0": f"url.{url}.insteadOf", "GIT_CONFIG_VALUE_0": public}
            self._git.update_environment(GIT_CONFIG_COUNT="1", **rewrite)
        for stale in self.path.glob("**/*.lock"):  # left by a killed fetch; we hold the folder's lock
            stale.unlink()
        self._must("init", "--quiet", "--bare")
        for key, value in (("url", public), ("promisor", "true"), ("partialclonefilter", "blob:none")):
            self._must("config", f"remote.origin.{key}", value)
        refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        status, _, error = self._call("fetch", "--quiet", "--prune", "--filter=blob:none", "origin", *refs)
        if status and re.search(r"not found|does not appear|Authentication failed|read Username", error):
            raise UsageError(f"Cannot read {public}: {error}\nCheck --repo, and git's credentials.")
        if status:
            raise MachineError(f"Cannot fetch {public}: {error}\nRun the same command again later.")
        if head := re.match(r"ref: (\S+)", self._ask("ls-remote", "--symref", "origin", "HEAD") or ""):
            self._must("symbolic-ref", "HEAD", head[1])

    def _first(self, *names: str) -> str | None:
        verify = ("rev-parse", "--quiet", "--verify", "--end-of-options")
        return next(filter(None, (self._ask(*verify, f"{name}^{{commit}}") for name in names)), None)

    def tag(self, version: str, package: str | None = None) -> str | None:
        """Return a version's commit, by tags only: `v2.8` may be the branch on which 2.8.8 was released."""
        prefixes = ["", "v", *([f"{package}-", f"{package}-v"] if package else [])]
        return self._first(*(f"refs/tags/{prefix}{version.removeprefix('v')}" for prefix in prefixes))

    def find(self, ref: str, package: str | None = None) -> str | None:
        return self._first(ref) or self.tag(ref, package) or self._first(f"origin/{ref}")

    def resolve(self, ref: str | None, package: str | None = None) -> str:
        """Return the commit of a revision or a date. No ref means the newest commit of the branch."""
        ref = ref or self._branch or "HEAD"
        found = self.find(ref, package)
        if not found and (moment := parse_date(ref)):
            found = self._must(
                "rev-list", "-1", "--first-parent", f"--before={moment.isoformat()}", self.resolve(None)
            )
        if not found:
            raise UsageError(
                f"{ref} is no commit, tag, branch or date in {self.web_url or self.path}. {self._remedy()}"
            )
        return found

    def _remedy(self) -> str:
        if self._ask("rev-parse", "--is-shallow-repository") == "true":
            return (
                "The clone is shallow: run `git fetch --unshallow --tags` there, or give its URL as --repo."
            )
        return "Check the spelling, or fetch it first."

    def merge_base(self, one: str, other: str) -> str | None:
        return self._ask("merge-base", one, other)

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self._ask("merge-base", "--is-ancestor", older, newer) is not None

    def _log(self, *revisions: str) -> list[Entry]:
        text = self._must("log", "-z", "--encoding=UTF-8", "--format=%H%n%P%n%aN%n%aE%n%s", *revisions, "--")
        return [Entry(*record.split("\n", 4)) for record in reversed(text.split("\0")) if record]

    def chain(self, older: str | None, newer: str) -> list[Entry]:
        """Return first parents, oldest first, from where the two histories part (or from the root) to `newer`."""
        entries = self._log("--first-parent", newer, *([f"^{older}"] if older else []))
        if older is None:
            return entries
        if entries and not entries[0].parents:
            raise UsageError(f"{older[:10]} and {newer[:10]} share no history. {self._remedy()}")
        return self._log("-1", entries[0].parents.split()[0] if entries else newer) + entries

    def commit(self, entry: Entry) -> Commit:
        number = pr_number(entry.subject)
        pull = "pull" if "github" in (self.web_url or "") else "pulls"
        page = f"{pull}/{number}" if number else f"commit/{entry.sha}"
        return Commit(
            commit=entry.sha,
            pr=number,
            subject=plain(entry.subject),
            author=plain(entry.author),
            email=entry.email,
            url=self.web_url and f"{self.web_url}/{page}",
        )

    def changed_paths(self, older: str, newer: str) -> dict[str, list[str]]:
        options = ("--first-parent", "-m", "--name-only", "--no-renames", "--format=%x00%H")
        records = (
            r.split("\n") for r in self._must("log", *options, f"{older}..{newer}", "--").split("\0")[1:]
        )
        return {lines[0]: list(filter(None, lines[1:])) for lines in records}

    def submodule_bumps(self, older: str, newer: str) -> list[tuple[str, str, str]]:
        """Return the path, the old commit and the new commit of each."""
        changes = self._must("diff-tree", "-r", "--no-renames", older, newer)
        return [(p, a, b) for a, b, p in re.findall(r"(?m)^:160000 160000 (\w+) (\w+) M\t(.*)$", changes)]

    def submodule_location(self, commit: str, path: str) -> str | None:
        if (self.path / path / ".git").exists():
            return str(self.path / path)
        listing = self._ask("config", "-z", "--blob", f"{commit}:.gitmodules", "--list") or ""
        settings = dict(entry.partition("\n")[::2] for entry in listing.split("\0"))
        urls = [
            settings.get(k[:-4] + "url", "") for k, v in settings.items() if k.endswith(".path") and v == path
        ]
        return next(filter(is_url, urls), None)

    def diff(self, older: str, newer: str | None) -> str:
        """Return what `newer` adds since the two parted. None is the working tree, with its new files."""
        base = self.chain(older, newer or "HEAD")[0].sha
        plainly = ("diff", "--no-color", "--no-ext-diff", "--src-prefix=a/", "--dst-prefix=b/", "-U0")
        parts = [self._must(*plainly, base, *filter(None, [newer]), "--", "*.py")]
        if newer is None:
            untracked = self._must("ls-files", "-z", "--others", "--exclude-standard", "*.py").split("\0")
            parts += [
                self._call(*plainly, "--no-index", "--", "/dev/null", path)[1] for path in untracked if path
            ]
        return "\n".join(filter(None, parts))

    def read(self, commit: str, path: str) -> str | None:
        return self._ask("show", f"{commit}:{path}")
