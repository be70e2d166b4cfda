"""Call uv, with pip's index settings wherever uv has none of its own."""

import configparser
import os
import re
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs
from uv import find_uv_bin

from wheelhound._core.errors import MachineError
from wheelhound._core.text import tail

_NOT_THE_BUILDS_FAULT = re.compile(
    r"(?i)error sending request|failed to fetch|failed to download `|dns error|connection (refused|reset)"
    r"|operation timed out|HTTP status server error|no space left on device|cannot allocate memory"
)


class UvFailed(Exception):
    """uv refused the request itself; the network and the machine were fine."""


def _pip_settings() -> dict[str, str]:
    folders = platformdirs.PlatformDirs("pip", multipath=True)
    site = [Path(folder, "pip.conf") for folder in folders.site_config_dir.split(os.pathsep)]
    user = [Path.home() / ".pip/pip.conf", folders.user_config_path / "pip.conf"]
    files = [*site, Path("/etc/pip.conf"), *user, Path(sys.prefix, "pip.conf")]
    chosen = os.environ.get("PIP_CONFIG_FILE")
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error, UnicodeError):
        parser.read([] if chosen == os.devnull else [*files, *filter(None, [chosen])])
    sections = (parser[name] for name in ("global", "install") if parser.has_section(name))
    written = {key.replace("_", "-"): value for section in sections for key, value in section.items()}
    return written | {
        k[4:].lower().replace("_", "-"): v for k, v in os.environ.items() if k.startswith("PIP_")
    }


def _uv_default_index() -> str | None:
    if url := os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL"):
        return re.sub(r"^[\w-]+=", "", url)
    user = platformdirs.user_config_path("uv") / "uv.toml"
    for path in filter(None, (os.environ.get("UV_CONFIG_FILE"), str(user), "/etc/uv/uv.toml")):
        with suppress(OSError, ValueError):
            settings = tomllib.loads(Path(path).read_text(encoding="utf-8"))
            urls = [index.get("url") for index in settings.get("index", []) if index.get("default")]
            urls += [settings.get("pip", {}).get("index-url"), settings.get("index-url")]
            if found := next(filter(None, urls), None):
                return str(found)
    return None


def configured_index() -> str | None:
    return _uv_default_index() or _pip_settings().get("index-url")


def index_variables(extra_index: str | None = None) -> dict[str, str]:
    """As variables and not flags, so that a password shows in no process listing."""
    pip, variables = _pip_settings(), {}
    if not _uv_default_index() and pip.get("index-url"):
        variables["UV_DEFAULT_INDEX"] = pip["index-url"]
    extras = os.environ.get("UV_INDEX", "").split()
    if extra_index:
        extras.insert(0, extra_index if "://" in extra_index else Path(extra_index).as_uri())
    if pip_extras := pip.get("extra-index-url", "").split():
        # pip's meaning: every index is an equal. With one of our own, that one must come first.
        variables["UV_INDEX_STRATEGY"] = "unsafe-first-match" if extra_index else "unsafe-best-match"
    if extras or pip_extras:
        variables["UV_INDEX"] = " ".join(extras + pip_extras)
    if links := [link for link in pip.get("find-links", "").split() if "://" in link or Path(link).exists()]:
        variables["UV_FIND_LINKS"] = os.environ.get("UV_FIND_LINKS") or ",".join(links)
    if "cert" in pip and "SSL_CERT_FILE" not in os.environ:
        variables["SSL_CERT_FILE"] = pip["cert"]
    return variables


def check(output: str, doing: str) -> None:
    if _NOT_THE_BUILDS_FAULT.search(output):
        raise MachineError(f"Cannot {doing}:\n{tail(output, 8)}\nRun the same command again later.")


def uv(arguments: Sequence[str], *, cwd: Path, doing: str, variables: dict[str, str] | None = None) -> str:
    foreign = ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYTHONHOME", "UV_PYTHON", "UV_EXCLUDE_NEWER")
    env = {key: value for key, value in os.environ.items() if key not in foreign} | (variables or {})
    done = subprocess.run(
        [find_uv_bin(), "--color", "never", "--no-progress", *arguments],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        check(done.stderr, doing)
        if done.returncode < 0:
            raise MachineError(f"Cannot {doing}: uv was killed. Run the same command again.")
        raise UvFailed(tail(re.sub(r"(?m)^warning: .*\n", "", done.stderr), 12))
    return done.stdout
