"""Read TOML as people type it."""

import re
import tomllib
from pathlib import Path
from typing import Any

from wheelhound._core.errors import UsageError
from wheelhound._core.text import half_width, read_text


def read_toml(path: Path) -> dict[str, Any]:
    lines = read_text(path, "the configuration", 1 << 20).split("\n")
    while True:
        try:
            return tomllib.loads("\n".join(lines))
        except RecursionError:
            raise UsageError(f"{path} nests too deeply. Flatten its arrays and tables.") from None
        except tomllib.TOMLDecodeError as error:
            place = re.search(r"line (\d+),", str(error))
            row = int(place[1]) - 1 if place else len(lines) - 1
            mended = re.sub(r"""("[^"]*"|'[^']*')|“([^”]*)”|.""", _retyped, lines[row])
            if mended == lines[row]:
                raise UsageError(
                    f"{path} is not valid TOML: {error}. Mend this line: {mended.strip()}"
                ) from None
            lines[row] = mended


def _retyped(piece: re.Match[str]) -> str:
    """A Chinese keyboard's punctuation becomes TOML's, except inside strings."""
    return piece[1] or (half_width(piece[0]) if piece[2] is None else f'"{piece[2]}"')
