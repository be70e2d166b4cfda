"""What a container gets of the host: which variables, and which of the paths that they name."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import unquote

from wheelhound.builds.containers.image import Image

_CERTIFICATES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT")
_ABOUT_THE_HOST = re.compile(
    r"USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|DISPLAY|CC|CXX|\w+_VERSION|NVIDIA_(REQUIRE|VISIBLE|DRIVER)\w+"
)
_SYSTEM = re.compile(
    r"/(usr|bin|sbin|lib\w*|etc|dev|proc|sys|run|boot)(/.*)?|/(tmp|var|var/tmp|opt|home|root)?"
)
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def portable(of_the_host: Mapping[str, str]) -> dict[str, str]:
    """Return those variables that do not describe the host. One that holds a path does."""
    return {
        name: value
        for name, value in of_the_host.items()
        if name in _CERTIFICATES
        or not (_ABOUT_THE_HOST.fullmatch(name) or ("/" in value and "://" not in value))
    }


def variables(image: Image, of_the_host: Mapping[str, str]) -> dict[str, str]:
    """Return the image's own variables, with the portable ones of the host."""
    return {"PATH": _PATH} | image.env | portable(of_the_host) | {"HOME": f"{image.cache}/home"}


def certificates(env: Mapping[str, str]) -> list[str]:
    return [env[name] for name in _CERTIFICATES if os.path.isfile(env.get(name, ""))]


def mentioned(texts: Iterable[str]) -> list[str]:
    """Return the host's files and folders that these texts name, by an absolute path or a file URL."""
    found = []
    for text in texts:
        found += [
            text,
            *text.rpartition("=")[2].split(":"),
            *map(unquote, re.findall(r"file://(/[^\s\"',#]+)", text)),
        ]
        found += re.findall(r"""(?<![^\s"'=,])/[^\s"',;:]+""", text)
    paths = (os.path.normpath(path) for path in found if path.startswith("/") and os.path.exists(path))
    # An index's pages link to files beside its folder.
    return [path.removesuffix("/simple") or path for path in dict.fromkeys(paths)]


def shareable(image: Image, paths: Iterable[str]) -> list[str]:
    """Return those that would neither cover the image's own system, nor show the user's whole home folder."""
    own = [f"/opt/{name}" for name in image.opt]
    return [
        path
        for path in paths
        if not (_SYSTEM.fullmatch(path) or Path.home().is_relative_to(path))
        and not any(Path(path).is_relative_to(folder) for folder in own)
    ]
