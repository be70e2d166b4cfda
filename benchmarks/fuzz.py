#!/usr/bin/env python3
"""Fuzz one of our parsers with atheris. Only the parser's own error may come out of it.

pip install atheris
python benchmarks/fuzz.py calls|reports|logs|zip -max_total_time=60
"""

import io
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["wheelhound", "zipfile"]):
    from wheelhound._core import faults, signatures
    from wheelhound._core.errors import NoBuild
    from wheelhound._core.retry import Transient
    from wheelhound.builds import archive
    from wheelhound.kernels import calls
    from wheelhound.workflows.triage import reading

ROOT = Path(__file__).parents[1]


class Memory:
    version = ""

    def __init__(self, data):
        self.data, self.size = data, len(data)

    def read(self, start, stop):
        yield self.data[start:stop]


def op_call(data):
    with suppress(calls.BadCall):
        printed = str(calls.parse(data.decode(errors="replace")))
        assert str(calls.parse(printed)) == printed


def report(data):
    reading.read(data.decode(errors="replace"))


def log(data):
    text = data.decode(errors="replace")
    failure = signatures.read_failure(text, 1)
    assert signatures.same(failure, failure)
    faults.machine_fault(text)


def wheel(data):
    with suppress(NoBuild, Transient):
        opened = archive.Archive(Memory(data))
        opened.recorded_hashes()
        for span in archive.spans(list(opened.members.values())):
            for member, pieces in opened.unpack(span):
                assert sum(map(len, pieces)) == member.size


def sample_wheel():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as packed:
        for name in ("p/a.py", "p-0.dist-info/METADATA", "p-0.dist-info/RECORD"):
            packed.writestr(name, "p/a.py,sha256=AAAA,1\n")
    return data.getvalue()


TARGETS = {
    "calls": (op_call, lambda: (ROOT / "wheelhound/kernels/op_calls.txt").read_bytes().splitlines()),
    "reports": (report, lambda: [path.read_bytes() for path in ROOT.glob("tests/data/issues/*.md")]),
    "logs": (log, lambda: [path.read_bytes()[-1500:] for path in ROOT.glob("tests/data/logs/*")]),
    "zip": (wheel, lambda: [sample_wheel()]),
}

if __name__ == "__main__":
    target, seeds = TARGETS[sys.argv.pop(1)]
    corpus = Path(tempfile.mkdtemp(prefix="wheelhound-fuzz-"))
    for number, seed in enumerate(seeds()):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup([*sys.argv, "-timeout=5", f"-artifact_prefix={corpus}/", str(corpus)], target)
    atheris.Fuzz()
