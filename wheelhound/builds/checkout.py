"""Make a private copy of a commit, or of the working tree. The user's checkout is only read."""

import os
import shutil
from pathlib import Path

from git import Git, GitCommandError

from wheelhound._core.errors import MachineError
from wheelhound._core.model import Checkout


def check_out(checkout: Checkout, tree: Path) -> None:
    """Put the sources, with their submodules, into the new folder `tree`."""
    try:
        _check_out(checkout, tree)
    except GitCommandError as error:
        raise MachineError(
            f"Cannot check out {checkout.commit} to build it: {error.stderr.strip()}"
        ) from None


def _check_out(checkout: Checkout, tree: Path) -> None:
    origin = Git(checkout.repo)
    if origin.config("--get", "remote.origin.promisor", with_exceptions=False):
        # A blobless clone cannot lend files that it lacks: have it fetch this commit's first.
        with open(os.devnull, "wb") as nowhere:
            origin.archive(checkout.commit or "HEAD", output_stream=nowhere)
    # A shared clone has the tags that setuptools-scm needs, and leaves no trace in the original.
    Git().clone("--quiet", "--shared", "--no-checkout", "--", checkout.repo, str(tree))
    git = Git(tree)
    git.checkout("--quiet", "--detach", checkout.commit or "HEAD")
    if (tree / ".gitmodules").exists():
        _check_out_submodules(checkout, git, tree)
    if checkout.commit is None:
        for name in origin.ls_files("-z", "--cached", "--others", "--exclude-standard").split("\0"):
            source, copy = Path(checkout.repo, name), tree / name
            if source.is_file():
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.unlink(missing_ok=True)
                shutil.copy2(source, copy, follow_symlinks=False)
        for name in origin.diff("-z", "--name-only", "--no-renames", "--diff-filter=D", "HEAD").split("\0"):
            if name:
                (tree / name).unlink(missing_ok=True)


def _check_out_submodules(checkout: Checkout, git: Git, tree: Path) -> None:
    listing = git.config("-z", "-f", ".gitmodules", "--get-regexp", r"\.path$", with_exceptions=False)
    upstream = Git(checkout.repo).config("--get", "remote.origin.url", with_exceptions=False)
    git.config("remote.origin.url", upstream or checkout.repo)  # relative submodule URLs start here
    for key, _, path in (entry.partition("\n") for entry in listing.split("\0") if entry):
        local = Path(checkout.repo, path)
        trust = []
        if (local / ".git").exists():
            git.config(key.removesuffix(".path") + ".url", str(local))
            trust = ["-c", "protocol.file.allow=always"]
        git.execute(["git", *trust, "submodule", "update", "--quiet", "--init", "--recursive", "--", path])
    if checkout.submodule:
        path, commit = checkout.submodule
        Git(tree / path).checkout("--quiet", "--detach", commit)
