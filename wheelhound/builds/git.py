"""Read a git repository: the user's checkout as it is, or our own blobless copy of a remote one."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from wheelhound._core.config import is_url
from wheelhound._core.errors import MachineError, UsageError
from wheelhound._core.home import Home, remove_tree
from wheelhound._core.secrets import without_login
from wheelhound._core.text import digest
from wheelhound.builds import tags

Tree = dict[str, str]  # each plain file's path, and its blob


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
    body: str


class Step(NamedTuple):
    """A commit, with what it does to its first parent's tree."""

    sha: str
    parent: str | None
    time: int
    changes: list[tuple[str, str, str]]  # the path, the old blob and the new one


class Repository:
    """A history to read. A URL is fetched into the cache first, unless it `is_fetched`."""

    def __init__(
        self, location: str, home: Home, branch: str | None = None, is_fetched: bool = False
    ) -> None:
        if not shutil.which("git"):
            raise UsageError("git is not on PATH. Install it, or bisect releases with --package alone.")
        from git import Git

        self._branch, remote = branch, is_url(location)
        self.path = home.cache / "repos" / digest(without_login(location)) if remote else Path(location)
        if remote:
            self.path.mkdir(parents=True, exist_ok=True)
        self._git = Git(self.path)
        self._git.update_environment(GIT_TERMINAL_PROMPT="0", GIT_OPTIONAL_LOCKS="0")
        if remote or ((self.path / "HEAD").is_file() and (self.path / "objects").is_dir()):
            self._git.update_environment(GIT_DIR=str(self.path.absolute()))  # for safe.bareRepository
        public = without_login(location) if location.startswith("http") else location
        if public != location:  # through the environment, so that the login is never written to disk
            rewrite = {"GIT_CONFIG_KEY_0": f"url.{location}.insteadOf", "GIT_CONFIG_VALUE_0": public}
            self._git.update_environment(GIT_CONFIG_COUNT="1", **rewrite)
        self.tree = lru_cache(maxsize=8)(self._tree)
        if remote and not is_fetched:
            with home.lock(f"repo-{self.path.name}"):
                self._fetch(public)
        elif not self.path.is_dir() or self._ask("rev-parse", "--git-dir") is None:
            raise UsageError(f"{location} is not a git repository that this user may read. Correct --repo.")
        elif not remote and self._ask("rev-parse", "--is-bare-repository") == "false":
            self.path = Path(self._ask("rev-parse", "--show-toplevel") or self.path)
        self.upstream = origin = public if remote else self._ask("config", "--get", "remote.origin.url") or ""
        web = re.fullmatch(
            r"(?:(https?://[^/]+)/|(?:ssh://)?\w+@([^:/]+)(?::\d+/|[:/]))(.+?)(?:\.git)?/?", origin
        )
        self.web_url = without_login(f"{web[1] or 'https://' + web[2]}/{web[3]}") if web else None

    def _bytes(self, *arguments: str, lines: Iterable[str] = ()) -> tuple[int, bytes, str]:
        command = ["git", "-c", "core.quotePath=false", "-c", "log.showSignature=false", *arguments]
        with tempfile.TemporaryFile() as given:
            given.write("".join(f"{line}\n" for line in lines).encode())
            given.seek(0)
            status, output, error = self._git.execute(
                command,
                istream=given,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
        return status, output, error

    def _call(self, *arguments: str) -> tuple[int, str, str]:
        status, output, error = self._bytes(*arguments)
        return status, output.decode(errors="replace").removesuffix("\n"), error

    def _ask(self, *arguments: str) -> str | None:
        status, output, _ = self._call(*arguments)
        return None if status else output

    def _must(self, *arguments: str) -> str:
        status, output, error = self._call(*arguments)
        if status:
            raise MachineError(f"git {arguments[0]} failed in {self.path}: {error}")
        return output

    def _fetch(self, url: str) -> None:
        def from_server(*arguments: str) -> str:
            status, output, error = self._call(*arguments)
            if status and re.search(r"not found|does not appear|Authentication failed|read Username", error):
                raise UsageError(f"Cannot read {url}: {error}\nCheck --repo, and git's credentials.")
            if status:
                raise MachineError(f"Cannot fetch {url}: {error}\nRun the same command again later.")
            return output

        for stale in self.path.glob("**/*.lock"):  # left by a killed fetch; we hold the folder's lock
            stale.unlink()
        heads = from_server("ls-remote", "--symref", "--", url, "HEAD", "refs/heads/*")
        algorithm = "sha256" if re.search(r"(?m)^[0-9a-f]{64}\t", heads) else "sha1"
        if self._ask("rev-parse", "--show-object-format") not in (None, algorithm):
            remove_tree(self.path)
            self.path.mkdir()
        self._must("init", "--quiet", "--bare", f"--object-format={algorithm}")
        for key, value in (("url", url), ("promisor", "true"), ("partialclonefilter", "blob:none")):
            self._must("config", f"remote.origin.{key}", value)
        refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        from_server("fetch", "--quiet", "--prune", "--filter=blob:none", "origin", *refs)
        if head := re.match(r"ref: (\S+)", heads):
            self._must("symbolic-ref", "HEAD", head[1])

    def _first(self, *names: str) -> str | None:
        verify = ("rev-parse", "--quiet", "--verify", "--end-of-options")
        return next(filter(None, (self._ask(*verify, f"{name}^{{commit}}") for name in names)), None)

    @cached_property
    def _tags(self) -> list[str]:
        return self._must("for-each-ref", "--format=%(refname:strip=2)", "refs/tags").splitlines()

    def tagged(self, version: str, package: str | None, foreign: bool = False) -> list[str]:
        """Return the commits whose tags spell a version, the likeliest first. See `tags.spelling`."""
        found = (
            self._first(f"refs/tags/{tag}") for tag in tags.spelling(self._tags, version, package, foreign)
        )
        return list(dict.fromkeys(filter(None, found)))

    def tag(self, version: str, package: str | None = None) -> str | None:
        """Return a version's commit, by tags only: `v2.8` may be the branch on which 2.8.8 was released."""
        return next(iter(self.tagged(version, package)), None)

    def commit_of(self, abbreviated: str) -> str | None:
        """Return the whole hash of a commit, if the repository has it."""
        return self._first(abbreviated) if re.fullmatch("[0-9a-f]{7,64}", abbreviated) else None

    def find(self, ref: str, package: str | None = None) -> str | None:
        return self._first(ref) or self.tag(ref, package) or self._first(f"origin/{ref}")

    def resolve(self, ref: str | None, package: str | None = None) -> str:
        """Return the commit of a revision or a date. No ref means the newest commit of the branch."""
        ref = ref or self._branch or "HEAD"
        found = self.find(ref, package)
        if not found and (moment := parse_date(ref)):
            found = self.before(moment)
        if not found:
            raise UsageError(
                f"{ref} is no commit, tag, branch or date in {self.web_url or self.path}. {self._remedy()}"
            )
        return found

    def before(self, moment: datetime) -> str | None:
        """Return the branch's last commit up to a time."""
        options = ("-1", "--first-parent", f"--before={moment.isoformat()}")
        return self._must("rev-list", *options, self.resolve(None)) or None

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
        shape = "--format=%H%n%P%n%aN%n%aE%n%s%n%b"
        text = self._must("log", "-z", "--encoding=UTF-8", shape, *revisions, "--")
        return [Entry(*record.split("\n", 5)) for record in reversed(text.split("\0")) if record]

    def entry(self, commit: str) -> Entry:
        return self._log("-1", commit)[0]

    def time(self, commit: str) -> datetime:
        """Return when a commit was made."""
        return datetime.fromtimestamp(int(self._must("log", "-1", "--format=%ct", commit, "--")), UTC)

    def first_parents(self, commit: str) -> list[str]:
        """Return the line of commits that ends with this one, oldest first."""
        return self._must("rev-list", "--first-parent", "--reverse", commit, "--").split()

    def touching(self, commit: str, path: str) -> list[str]:
        """Return the first parents of a commit that changed a file, newest first."""
        return self._must("rev-list", "--first-parent", commit, "--", f":(top,literal){path}").split()

    def changing(self, older: str, newer: str, path: str, lines: range) -> list[str]:
        """Return the first parents after `older` that changed these lines of `newer`'s file, counted from 0."""
        span = f"-L{lines.start + 1},{lines.stop}:{path}"
        listing = self._ask(
            "log", "--first-parent", "--no-patch", "--format=%x00%H", span, f"{older}..{newer}"
        )
        return re.findall(r"\0(\w+)", listing or "")

    def mentioning(self, numbers: Iterable[int]) -> list[Entry]:
        """Return the commits, of any branch, whose messages hold one of these numbers."""
        return self._log("--all", "-E", f"--grep=[#!/-]({'|'.join(map(str, numbers))})([^0-9]|$)")

    def merge_of(self, commit: str, tip: str) -> Entry | None:
        """Return the merge that brought a commit to the first parents of `tip`, if it came by one."""
        if not self.is_ancestor(commit, tip):
            return None
        later = set(self._must("rev-list", "--ancestry-path", f"{commit}..{tip}", "--").split())
        line = self._must("rev-list", "--first-parent", "--reverse", f"{commit}..{tip}", "--").split()
        entry = next((self.entry(sha) for sha in line if sha in later), None)
        return entry if entry and not entry.parents.startswith(commit) else None

    def steps(self, since: datetime | None, most: int) -> Iterator[Step]:
        """Yield the newest commits of all branches, parents first."""
        options = ["--all", "--date-order", "--reverse", f"-{most}", "--format=%x00%H %ct %P"]
        options += ["--raw", "--root", "--no-abbrev", "--no-renames", "--diff-merges=first-parent"]
        options += [f"--since={since.isoformat()}"] if since else []
        for record in self._must("log", *options, "--").split("\0")[1:]:
            sha, time, *parents = record.partition("\n")[0].split()
            changes = re.findall(r"(?m)^:\d+ \d+ (\w+) (\w+) \w+\t(.*)$", record)
            yield Step(sha, parents[0] if parents else None, int(time), [(p, a, b) for a, b, p in changes])

    def chain(self, older: str | None, newer: str) -> list[Entry]:
        """Return first parents, oldest first, from where the two histories part (or from the root) to `newer`."""
        entries = self._log("--first-parent", newer, *([f"^{older}"] if older else []))
        if older is None:
            return entries
        if entries and not entries[0].parents:
            # The project was merged into another repository, so its past lies behind a second parent.
            for at, entry in enumerate(entries):
                others = entry.parents.split()[1:]
                if parent := next((each for each in others if self.is_ancestor(older, each)), None):
                    return [*self.chain(older, parent), entry._replace(parents=parent), *entries[at + 1 :]]
            raise UsageError(f"{older[:10]} and {newer[:10]} share no history. {self._remedy()}")
        return self._log("-1", entries[0].parents.split()[0] if entries else newer) + entries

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

    def working_files(self) -> list[str]:
        """Return the working tree's paths, with those that are not added yet."""
        return self._must("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")

    def _tree(self, commit: str) -> Tree:
        listing = self._must("ls-tree", "-r", "-z", "--full-tree", commit)
        return {path: blob for blob, path in re.findall(r"(?<![^\0])100\d+ blob (\w+)\t([^\0]+)", listing)}

    @cached_property
    def hash_algorithm(self) -> str:
        return self._must("rev-parse", "--show-object-format")

    @cached_property
    def _is_blobless(self) -> bool:
        return self._ask("config", "--get", "remote.origin.promisor") == "true"

    def _lacking_blobs(self, commit: str) -> set[str]:
        listing = self._must("rev-list", "--objects", "--missing=print", "--no-walk", commit, "--")
        return set(re.findall(r"(?m)^\?(\w+)", listing))

    def lacking_files(self, commit: str) -> list[str]:
        """Return the paths whose content this copy lacks, as mirrors do that leave out large files."""
        blobs = self._lacking_blobs(commit)
        return [path for path, blob in self.tree(commit).items() if blob in blobs] if blobs else []

    def fetch_files(self, commit: str, blobs: Iterable[str] | None = None) -> None:
        """Have a blobless clone get these files of a commit, or all, in one request and not one by one."""
        if not self._is_blobless:
            return
        lacking = self._lacking_blobs(commit)
        if wanted := lacking if blobs is None else lacking.intersection(blobs):
            options = ("--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none")
            command = ("-c", "fetch.negotiationAlgorithm=noop", "fetch", "origin", *options, "--stdin")
            status, _, error = self._bytes(*command, lines=wanted)
            if status:
                raise MachineError(f"Cannot fetch the files of {commit[:10]}: {error}\nTry again later.")

    def contents(self, commit: str, paths: Iterable[str]) -> dict[str, bytes]:
        """Return those of these files that the commit has."""
        tree = self.tree(commit)
        blobs = {path: tree[path] for path in paths if path in tree}
        if not blobs:
            return {}
        self.fetch_files(commit, blobs.values())
        _, output, error = self._bytes("cat-file", "--batch", lines=blobs.values())
        found, start = {}, 0
        for path in blobs:
            if not (header := re.match(rb"\w+ blob (\d+)\n", output[start : start + 100])):
                raise MachineError(f"{self.path} lacks {path} of {commit[:10]}. Fetch it anew. {error}")
            start += header.end()
            found[path] = output[start : start + int(header[1])]
            start += int(header[1]) + 1
        return found
