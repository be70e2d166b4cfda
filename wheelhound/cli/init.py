from pathlib import Path

from wheelhound._core.errors import UsageError
from wheelhound.cli.options import Builds, Command

_EXAMPLES = {
    "package": "paddlepaddle",
    "repo": "https://github.com/PaddlePaddle/Paddle",
    "branch": "develop",
    "wheel-url": "https://example.com/{commit}/",
    "python": "3.11",
    "with": ["numpy<2.4"],
}


def command(builds: Builds, argv: Command = None) -> None:
    """Write a wheelhound.toml from the options given."""
    import dataclasses
    import shlex

    import tomli_w

    from wheelhound._core.config import FILE_NAME
    from wheelhound._core.secrets import is_secret, without_login

    path = builds.config or Path(FILE_NAME)
    if path.exists():
        raise UsageError(f"{path} exists already. Edit it, or move it aside.")
    _, checked = dataclasses.replace(builds, config=None).load().first
    given = {key.rstrip("_").replace("_", "-"): value for key, value in vars(builds).items()}
    given["env"] = {key: value for key, value in checked.env.items() if not is_secret(key, value)}
    settings = {key: value for key, value in given.items() if value and key not in ("config", "environment")}
    settings["suites"] = {"tests": {"command": shlex.join(argv or ["python", "-m", "pytest"])}}
    examples = tomli_w.dumps({key: value for key, value in _EXAMPLES.items() if key not in settings})
    comments = "".join(f"# {line}\n" for line in examples.splitlines())
    path.write_text(without_login(f"{comments}\n{tomli_w.dumps(settings)}"), encoding="utf-8")
    print(f"Wrote {path}. Next: wheelhound bisect --good REF --bad REF")
