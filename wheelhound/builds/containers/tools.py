"""Run uv, or a build's own tools, in an image, with the host's indexes and their settings."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from uv import find_uv_bin

from wheelhound._core import environ, process
from wheelhound.builds import settings
from wheelhound.builds.containers import running, sharing
from wheelhound.builds.containers.image import Image

_SECONDS = 12 * 3600


def run_tool(
    image: Image, argv: Sequence[str], cwd: Path, env: Mapping[str, str], folders: Sequence[Path] = ()
) -> process.Exit:
    """Run a command with these variables besides the image's. It sees `cwd`, the `folders`, and what it names."""
    lists = [path for pattern in ("*.in", "*.txt") for path in cwd.glob(pattern) if path.name in argv]
    configured = [path for path in settings.uv_files() if os.path.isfile(path)]
    texts = [*argv[1:], *(value for name, value in env.items() if name.startswith(("UV_", "PIP_")))]
    texts += [
        Path(path).read_text(encoding="utf-8", errors="replace") for path in (*map(str, lists), *configured)
    ]
    own = {"UV_CACHE_DIR": f"{image.cache}/uv", "UV_PYTHON_DOWNLOADS": "never", "UV_LINK_MODE": "copy"}
    own["XDG_CONFIG_HOME"] = os.environ.get("XDG_CONFIG_HOME") or str(Path.home() / ".config")
    full = sharing.variables(image, environ.inherited()) | dict(env) | own
    shared = [*sharing.shareable(image, sharing.mentioned(texts)), *map(str, (cwd, *folders)), image.cache]
    read_only = [find_uv_bin(), *configured, *sharing.certificates(full), *filter(None, [full.get("NETRC")])]
    os.makedirs(full["HOME"], exist_ok=True)
    options = [*running.OPEN, *running.volumes(shared, read_only)]
    with tempfile.TemporaryDirectory() as scratch:
        return running.run(
            image, argv, cwd=cwd, env=full, options=options, scratch=Path(scratch), timeout=_SECONDS
        )
