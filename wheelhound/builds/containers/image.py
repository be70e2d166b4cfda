"""Find an image in an engine, and learn what it holds."""

import json
import os
import re
import shutil
import subprocess

from wheelhound._core.errors import MachineError, UsageError
from wheelhound._core.model import Record
from wheelhound._core.text import tail

_ENGINES = ("podman", "docker")
_ABSENT = re.compile(r"(?i)image not known|no such image|no such object|invalid reference|must be lowercase")
_VERSIONS = {"CUDA": "CUDA_VERSION", "cuDNN": "CUDNN_VERSION", "TensorRT": "TRT_VERSION"}
_ASK = """
import json, os, platform, sys
release = open("/etc/os-release").read() if os.path.exists("/etc/os-release") else ""
print(json.dumps({
    "path": os.path.realpath(getattr(sys, "_base_executable", sys.executable)), "version": sys.version_info[:3],
    "flags": getattr(sys, "abiflags", ""), "kind": platform.python_implementation().lower(),
    "machine": platform.machine(), "libc": os.confstr("CS_GNU_LIBC_VERSION"), "release": release,
    "opt": os.listdir("/opt") if os.path.isdir("/opt") else []}))
"""
# Each argument is a Python's name or a pattern for its path.
_ASK_EACH = 'ask=$1; shift; for each in $@; do "$each" -E -S -c "$ask" 2>/dev/null; done; exit 0'


class Image(Record):
    """An image as it was when the command began. Its tag may move meanwhile, and its id cannot."""

    name: str
    id: str
    engine: str  # the program's path
    is_podman: bool
    user: str  # whose files inside are the user's outside
    env: dict[str, str]
    cache: str  # a folder for what only this image's programs may reuse
    python: str = ""
    facts: dict[str, str] = {}
    opt: list[str] = []  # its own folders under /opt

    @property
    def command(self) -> list[str]:
        """The start of every command line that runs it."""
        words = [self.engine, "run", "--rm", "--pull=never", "--stop-timeout=0", f"--user={self.user}"]
        words += ["--log-driver=none", "--security-opt=label=disable", "--label=wheelhound"]
        return [*words, "--http-proxy=false"] if self.is_podman else words


class ImagePython(Record):
    """What a Python in an image says of itself."""

    path: str
    version: tuple[int, int, int]
    flags: str
    kind: str
    machine: str
    libc: str
    release: str
    opt: list[str]


def _ask(*command: str) -> "subprocess.CompletedProcess[str]":
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=600,
        )
    except subprocess.TimeoutExpired:
        raise MachineError(
            f"{command[0]} does not answer. Restart it, and run the same command again."
        ) from None


def _inspected(name: str, cache: str) -> Image:
    engines = [path for engine in _ENGINES if (path := shutil.which(engine))]
    if not engines:
        raise UsageError("--container needs Podman or Docker, and neither is on PATH. Install one.")
    refusals = {}
    for engine in engines:
        answer = _ask(engine, "image", "inspect", "--", name)
        if answer.returncode:
            refusals[os.path.basename(engine)] = tail(answer.stderr, 4)
            continue
        found = json.loads(answer.stdout)[0]
        is_podman = "podman" in _ask(engine, "--version").stdout.lower()
        is_rootless = is_podman or "rootless" in _ask(engine, "info", "--format={{.SecurityOptions}}").stdout
        identity = found["Id"].rpartition(":")[2]
        return Image(
            name=name,
            id=identity,
            engine=engine,
            is_podman=is_podman,
            user="0:0" if is_rootless else f"{os.getuid()}:{os.getgid()}",
            env=dict(line.partition("=")[::2] for line in (found.get("Config") or {}).get("Env") or ()),
            cache=f"{cache}/{identity[:16]}",
        )
    for engine, said in refusals.items():
        if _ABSENT.search(said):
            raise UsageError(f"There is no image {name}. Check --container, or get it: {engine} pull {name}")
    raise MachineError("\n".join(f"{engine} does not work: {said}" for engine, said in refusals.items()))


def _candidates(request: str | None) -> tuple[list[str], tuple[int, ...]]:
    """Return where to look for a Python, and how its version must begin."""
    if not request:
        return ["python3", "python"], ()
    if not re.fullmatch(r"\d+\.\d+(\.\d+)?", request):
        return [request], ()
    major, minor, *micro = map(int, request.split("."))
    manylinux = [
        f"/opt/python/cp{major}{minor}-*/bin/python",
        f"/opt/_internal/cpython-{major}.{minor}.*/bin/python3",
    ]
    return [f"python{major}.{minor}", *manylinux, "python3", "python"], (major, minor, *micro)


def find(name: str, request: str | None, cache: str) -> tuple[Image, ImagePython]:
    """Return an image, and its Python of a version or a path; without one, the first on its PATH."""
    image, (places, wanted) = _inspected(name, cache), _candidates(request)
    asking = ["--network=none", "--entrypoint=/bin/sh", image.id, "-c", _ASK_EACH, "sh", _ASK, *places]
    answer = _ask(*image.command, *asking)
    if answer.returncode:
        raise MachineError(f"{os.path.basename(image.engine)} cannot start {name}:\n{tail(answer.stderr, 6)}")
    seen = [
        ImagePython.model_validate_json(line) for line in answer.stdout.splitlines() if line.startswith("{")
    ]
    for python in seen:
        if python.kind == "cpython" and python.version >= (3, 7) and python.version[: len(wanted)] == wanted:
            system = re.findall(r'(?m)^PRETTY_NAME="?([^"\n]*)', python.release)[:1]
            facts = {"OS": ", ".join([*system, python.libc]), "Image ID": image.id[:12]}
            facts |= {label: image.env[key] for label, key in _VERSIONS.items() if key in image.env}
            return image.but(python=python.path, facts=facts, opt=python.opt), python
    others = ", ".join(dict.fromkeys(".".join(map(str, python.version)) for python in seen)) or "none"
    raise UsageError(
        f"The image {name} has no CPython {request or '3.7 or later'} with glibc (found: {others}). "
        "Give --python a version or a path that it has."
    )
