"""Start a command with the tracer in each of its Pythons, and print what they recorded as one line.

The argument is JSON: `argv`, `timeout`, and what `hook` and `tracer` read. Nothing but standard output leaves,
so this works in a sandbox and on a worker too.
"""

from __future__ import annotations

import base64
import json
import os
import subprocess
import sys
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterator

_KEPT_BYTES = 20_000
_SITE = "import sys\nsys.path.append({root!r})\nfrom {package}.hook import install\ninstall({folder!r})\n"


def _records(folder: Path) -> Iterator[Any]:
    for path in sorted(folder.glob("*.records")):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):  # its process died while writing it
                yield json.loads(line)


def run(request: dict[str, Any], folder: Path) -> dict[str, Any]:
    root = str(Path(__file__).parents[3])
    (folder / "request").write_text(json.dumps(dict(request, cwd=os.getcwd())))
    site = _SITE.format(root=root, package=__package__, folder=str(folder))
    (folder / "sitecustomize.py").write_text(site, encoding="utf-8")
    paths = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    program, *arguments = request["argv"]
    with (folder / "output").open("wb") as output:
        try:
            code = subprocess.call(
                [sys.executable if program == "python" else program, *arguments],
                env=dict(os.environ, PYTHONPATH=paths),
                stdout=output,
                stderr=output,
                timeout=request["timeout"],
            )
        except subprocess.TimeoutExpired:
            code = None
    said = (folder / "output").read_bytes()[-_KEPT_BYTES:].decode(errors="replace")
    return {"code": code, "output": said, "records": list(_records(folder))}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        answer = json.dumps(run(json.loads(sys.argv[1]), Path(scratch)))
    print(json.dumps({"packed": base64.b64encode(zlib.compress(answer.encode())).decode()}))
