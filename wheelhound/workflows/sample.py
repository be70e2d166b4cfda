"""The demo's sample: an invented project, a wheel per commit, and one planted loss of accuracy."""

import base64
import hashlib
import subprocess
import zipfile
from pathlib import Path

COMMITS, CULPRIT, FIRST_PR = 65, 41, 100
_AREAS = ["softmax", "the tokenizer", "layer_norm", "the docs", "matmul", "the data loader", "CI"]
_EXACT = "0.5 * x * (1 + math.erf(x / math.sqrt(2)))"
_FAST = "0.5 * x * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))"
_LAYERS = """import math


def softmax(xs):
    top = max(xs)
    exps = [math.exp(x - top) for x in xs]
    total = {add}(exps)
    return [each / total for each in exps]
"""
_ACTIVATIONS = """import math


def relu(x):
    return {relu}


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def gelu(x):
    \"\"\"The Gaussian error linear unit.\"\"\"
    return {gelu}
"""
_CHECK = '''"""GELU must match its definition."""
import math

import tinynet

xs = [i / 10 - 4 for i in range(80)]
diffs = [abs(tinynet.gelu(x) - x * 0.5 * math.erfc(-x / math.sqrt(2))) for x in xs]
count = sum(diff > 1e-5 for diff in diffs)
line = f"total: {len(diffs)} diff count:{count} max:{max(diffs):.3g} delta:1e-05"
assert count == 0, line
print(line)
'''
_CONFIG = """# A sample project, made by `wheelhound demo`.
repo = "tinynet.git"
branch = "develop"
explain = true
wheel-url = "wheels/{commit}/tinynet-0.0.0-py3-none-any.whl"

[suites.accuracy]
command = "python check_gelu.py"
"""


def write_wheel(path: Path, files: dict[str, str | bytes], metadata: str = "") -> None:
    name, version = path.name.split("-")[:2]
    info = f"{name}-{version}.dist-info"
    texts = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: wheelhound\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    record = f"{info}/RECORD,,\n"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for member, text in texts.items():
            data = text.encode() if isinstance(text, str) else text
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            record += f"{member},sha256={digest},{len(data)}\n"
            wheel.writestr(member, data)
        wheel.writestr(f"{info}/RECORD", record)


def _files(number: int) -> dict[str, str]:
    """The culprit speeds up three functions, and only one of them comes to harm."""
    add, relu, gelu = (
        ("sum", "x if x > 0 else 0.0", _FAST) if number >= CULPRIT else ("math.fsum", "max(x, 0.0)", _EXACT)
    )
    return {
        "tinynet/__init__.py": f"from .activations import *\nfrom .layers import *\n\nREVISION = {number}\n",
        "tinynet/activations.py": _ACTIVATIONS.format(relu=relu, gelu=gelu),
        "tinynet/layers.py": _LAYERS.format(add=add),
    }


def create(folder: Path) -> list[str]:
    """Return the commits, oldest first."""
    sources = list(map(_files, range(COMMITS)))
    history = ""
    for i, source in enumerate(sources):
        title = "Speed up the activations" if i == CULPRIT else f"Tidy {_AREAS[i % len(_AREAS)]}"
        subject = f"{title} (#{FIRST_PR + i})"
        history += (
            "commit refs/heads/develop\n"
            f"committer Sample Author <author@example.com> {1_750_000_000 + i * 3600} +0000\n"
            f"data {len(subject)}\n{subject}\n"
        )
        history += "".join(
            f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in source.items()
        )
    git = ["git", "--git-dir", str(folder / "tinynet.git")]
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run([*git, "init", "--quiet", "--bare", "--initial-branch", "develop"], check=True)
    subprocess.run([*git, "fast-import", "--quiet", "--force"], input=history.encode(), check=True)
    commits = subprocess.check_output([*git, "rev-list", "--reverse", "develop"], text=True).split()
    for commit, source in zip(commits, sources, strict=True):
        files: dict[str, str | bytes] = {
            **source,
            "tinynet/version.py": f"commit = {commit!r}\n",
        }
        write_wheel(folder / "wheels" / commit / "tinynet-0.0.0-py3-none-any.whl", files)
    (folder / "check_gelu.py").write_text(_CHECK)
    (folder / "wheelhound.toml").write_text(_CONFIG)
    return commits
