"""Repositories without a wheel for each commit, whose packages build with no index."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from world import bisect, returns

from wheelhound.workflows.sample import write_wheel

# It runs generate.py, compiles any C into native.so, and notes each build in $BUILD_LOG.
BACKEND = """
import glob, os, re, subprocess, sys, zipfile
def build_wheel(folder, *args, **kwargs):
    text = open("pyproject.toml").read()
    name, version = (re.search(key + ' = "(.*)"', text)[1] for key in ("name", "version"))
    needs = eval(re.search("dependencies = (.*)", text)[1])
    with open(os.environ.get("BUILD_LOG", os.devnull), "a") as log:
        print(name, subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip(), file=log)
    os.chdir("src" if os.path.isdir("src") else ".")
    if os.path.exists("generate.py"):
        exec(open("generate.py").read())
    objects = [source + ".o" for source in glob.glob("*.c")]
    for each in objects:
        if not os.path.exists(each):
            subprocess.run(["cc", "-fPIC", "-Ifirst", "-Isecond", "-c", each[:-2], "-o", each], check=True)
    if objects:
        subprocess.run(["cc", "-shared", *objects, "-o", name + "/native.so"], check=True)
    file, info = f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(os.path.join(folder, file), "w") as wheel:
        for path in glob.glob(name + "/**/*.*", recursive=True):
            wheel.write(path)
        requires = "".join(f"Requires-Dist: {line}\\n" for line in needs)
        wheel.writestr(info + "/METADATA", f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n{requires}")
        wheel.writestr(info + "/WHEEL", "Wheel-Version: 1.0\\nTag: py3-none-any\\n")
        wheel.writestr(info + "/RECORD", "")
    return file
"""


def package(files, name="pkg", folder="", version="1.0", needs=()):
    """A project's files. `files` may be the text of its __init__.py."""
    files = {f"{name}/__init__.py": files} if isinstance(files, str) else files
    settings = (
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
        f'[project]\nname = "{name}"\nversion = "{version}"\ndependencies = {list(needs)!r}\n'
    )
    whole = {"pyproject.toml": settings, "backend.py": BACKEND, **files}
    return {folder + path: text for path, text in whole.items()}


def module(number, culprit=3):
    return returns(2 if number >= culprit else 1) + f"N = {number}\n"


class Repo:
    """Commit number i is PR 100 + i, and is made on day i of 2025."""

    def __init__(self, root):
        self.path, self.index, self.log, self.commits = root / "repo", root / "index", root / "builds", []
        self.path.mkdir(parents=True)
        self.log.touch()
        self.git("init", "-qb", "main")

    def git(self, *arguments, author="Ada"):
        when = f"{1_735_732_800 + len(self.commits) * 86400} +0000"
        env = os.environ | {"GIT_AUTHOR_DATE": when, "GIT_COMMITTER_DATE": when}
        address = f"user.email=7+{author.lower()}@users.noreply.github.com"
        command = ["git", "-c", f"user.name={author}", "-c", address, *arguments]
        return subprocess.check_output(command, cwd=self.path, env=env, text=True).strip()

    def commit(self, files=None, message=None, author="Ada"):
        """`files` is the whole tree, or None to leave it."""
        if files is not None:
            self.git("rm", "-rq", "--ignore-unmatch", "--", ".", ":!.gitmodules", ":!data")
        for name, text in (files or {}).items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self.git("add", "-A")
        message = message or f"Change {len(self.commits)} (#{100 + len(self.commits)})"
        self.git("commit", "-q", "--allow-empty", "-m", message, author=author)
        self.commits.append(self.git("rev-parse", "HEAD"))
        return self.commits[-1]

    def merge(self, branch, message, author="Merger"):
        self.git("merge", "-q", "--no-ff", "-X", "theirs", branch, "-m", message, author=author)
        self.commits.append(self.git("rev-parse", "HEAD"))
        return self.commits[-1]

    def release(self, version, tag="v{}", folder="", files=None):
        """Publish a wheel of the last commit, or one of these files."""
        if tag:
            self.git("tag", tag.format(version))
        requires = ""
        if files is None:
            hook = f"import backend; print(backend.build_wheel({str(self.path.parent)!r}))"
            name = subprocess.check_output(
                [sys.executable, "-B", "-c", hook], cwd=self.path / folder, text=True
            )
            self.git("clean", "-fdxq")
            with zipfile.ZipFile(self.path.parent / name.strip()) as wheel:
                files = {path: wheel.read(path) for path in wheel.namelist()}
            metadata = next(text for path, text in files.items() if path.endswith("METADATA"))
            requires = "".join(metadata.decode().splitlines(keepends=True)[3:])
            files = {path: data for path, data in files.items() if ".dist-info" not in path}
        write_wheel(self.index / f"pkg-{version}-py3-none-any.whl", files, requires)

    def grow(self, count=6, tree=lambda i: package(module(i)), **release):
        """The first commit is release 1.0, and the last 1.1."""
        for number in range(count):
            self.commit(tree(number))
            if version := {0: "1.0", count - 1: "1.1"}.get(number):
                self.release(version, **release)
        return self

    def options(self, good="1.0", bad="1.1"):
        where = ["--package", "pkg", "--index-url", self.index, "--repo", self.path]
        return [*where, "--good", good, "--bad", bad, "--env", f"BUILD_LOG={self.log}"]

    def bisect(self, *more, good="1.0", bad="1.1", **options):
        return bisect(*self.options(good, bad), *more, **options)

    def built(self, name="pkg"):
        """The numbers of the commits that were built, in order."""
        lines = map(str.split, Path(self.log).read_text().splitlines())
        return [self.commits.index(sha) for built, sha in lines if built == name]


def codes(result, kind="notes"):
    return [note["code"] for finding in result["findings"] for note in finding[kind]]
