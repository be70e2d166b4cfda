"""What every venv holds of ours: `guest` and `kernels`, as the package `_wheelhound`."""

from functools import cache
from pathlib import Path

import wheelhound
from wheelhound._core.text import digest

_PACKAGE = Path(wheelhound.__file__).parent


@cache
def package() -> dict[str, bytes]:
    """Return the package's files, by their paths under site-packages."""
    folders = "guest", "kernels", "kernels/references", "kernels/tracing"
    own = [file for folder in folders for file in sorted((_PACKAGE / folder).glob("*.*"))]
    files = {f"_wheelhound/{file.relative_to(_PACKAGE).as_posix()}": file.read_bytes() for file in own}
    return {"_wheelhound/__init__.py": b""} | files


def installed() -> dict[str, bytes]:
    """Return those files, and the ones that make Python and pytest load them."""
    return package() | {
        "_wheelhound.pth": b"import _wheelhound.guest.startup\n",
        "_wheelhound-0.dist-info/METADATA": b"Metadata-Version: 2.1\nName: wheelhound-hooks\nVersion: 0\n",
        "_wheelhound-0.dist-info/entry_points.txt": b"[pytest11]\nwheelhound = _wheelhound.guest.pytest_plugin\n",
    }


@cache
def version() -> str:
    """Return a digest of all that is installed."""
    return digest(installed())


def write(files: dict[str, bytes], folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
