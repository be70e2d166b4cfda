"""pip's and uv's settings for indexes. Where uv has none of its own, pip's hold."""

import configparser
import os
import re
import sys
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import platformdirs

from wheelhound._core.secrets import is_secret

_CERTIFICATES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")


def _pip() -> dict[str, str]:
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


def uv_files() -> list[str]:
    """Return where uv's settings may be. It follows XDG on macOS too."""
    user = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "uv/uv.toml")
    return list(filter(None, (os.environ.get("UV_CONFIG_FILE"), str(user), "/etc/uv/uv.toml")))


def _uv_tables() -> list[dict[str, Any]]:
    tables = []
    for path in uv_files():
        with suppress(OSError, ValueError):
            tables.append(tomllib.loads(Path(path).read_text(encoding="utf-8")))
    return tables


def _unnamed(index: str) -> str:
    return re.sub(r"^[\w-]+=", "", index)


def _uv_default_index() -> str | None:
    urls = [os.environ.get("UV_DEFAULT_INDEX"), os.environ.get("UV_INDEX_URL")]
    for table in _uv_tables():
        urls += [index.get("url") for index in table.get("index", []) if index.get("default")]
        urls += [table.get("pip", {}).get("index-url"), table.get("index-url")]
    return next((_unnamed(str(url)) for url in urls if url), None)


def default_index() -> str | None:
    return _uv_default_index() or _pip().get("index-url")


def prior_indexes() -> list[str]:
    """Return uv's further indexes. The first of them that has a package hides all others."""
    urls = f"{os.environ.get('UV_INDEX', '')} {os.environ.get('UV_EXTRA_INDEX_URL', '')}".split()
    for table in _uv_tables():
        urls += [
            i["url"]
            for i in table.get("index", [])
            if "url" in i and not (i.get("default") or i.get("explicit"))
        ]
        urls += table.get("extra-index-url", [])
    return list(map(_unnamed, urls))


def equal_indexes() -> list[str]:
    """Return pip's further indexes, whose files count like the default one's."""
    return _pip().get("extra-index-url", "").split()


def _trusted_hosts() -> list[str]:
    hosts = f"{_pip().get('trusted-host', '')} {os.environ.get('UV_INSECURE_HOST', '')}".split()
    return hosts + [host for table in _uv_tables() for host in table.get("allow-insecure-host", [])]


def verification(url: str) -> str | bool:
    """Return requests' `verify` for a URL: a bundle of certificates, or whether to check at all."""
    parts = urlsplit(url)
    if parts.scheme != "https":
        return True
    trusted = {host.rpartition("://")[2].rstrip("/") for host in _trusted_hosts()}
    if trusted & {parts.hostname, f"{parts.hostname}:{parts.port or 443}"}:
        return False
    bundle = next(filter(None, (*map(os.environ.get, _CERTIFICATES), _pip().get("cert"))), None)
    return os.path.expanduser(bundle) if bundle else True


def for_installers() -> dict[str, str]:
    """Return them as variables for a command of the user's that calls pip or uv, without any login."""
    kept = ("index-url", "extra-index-url", "find-links", "trusted-host", "cert", "no-index", "timeout")
    found = {f"PIP_{key.upper().replace('-', '_')}": value for key, value in _pip().items() if key in kept}
    if index := default_index():
        found.setdefault("PIP_INDEX_URL", index)
    found |= {name: value for name, value in os.environ.items() if name.startswith("UV_")} | for_uv()
    found.pop("UV_PYTHON", None)
    return {name: value for name, value in found.items() if not is_secret(name, value)}


def for_uv(extra_index: str | None = None) -> dict[str, str]:
    """Return them as uv's variables. They are not flags, so that a password shows in no process listing."""
    pip, variables = _pip(), {}
    if not _uv_default_index() and pip.get("index-url"):
        variables["UV_DEFAULT_INDEX"] = pip["index-url"]
    extras = os.environ.get("UV_INDEX", "").split()
    if extra_index:
        extras.insert(0, extra_index if "://" in extra_index else Path(extra_index).as_uri())
    if (extra_index or equal_indexes()) and "UV_INDEX_STRATEGY" not in os.environ:
        # Our own index comes first, and may mirror just a few versions of a dependency. To pip all are equals.
        variables["UV_INDEX_STRATEGY"] = "unsafe-first-match" if extra_index else "unsafe-best-match"
    if extras or equal_indexes():
        variables["UV_INDEX"] = " ".join(extras + equal_indexes())
    if links := [link for link in pip.get("find-links", "").split() if "://" in link or Path(link).exists()]:
        variables["UV_FIND_LINKS"] = os.environ.get("UV_FIND_LINKS") or ",".join(links)
    if "cert" in pip and "SSL_CERT_FILE" not in os.environ:
        variables["SSL_CERT_FILE"] = os.path.expanduser(pip["cert"])
    if hosts := _trusted_hosts():
        variables["UV_INSECURE_HOST"] = " ".join(hosts)
    return variables
