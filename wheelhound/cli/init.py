import json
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


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


def command(builds: Builds, argv: Command = None) -> None:
    """Write a wheelhound.toml from the options given."""
    import dataclasses
    import shlex

    from wheelhound._core.config import FILE_NAME
    from wheelhound._core.secrets import is_secret, without_login

    path = builds.config or Path(FILE_NAME)
    if path.exists():
        raise UsageError(f"{path} exists already. Edit it, or move it aside.")
    checked = dataclasses.replace(builds, config=None).load().environments
    given = {key.rstrip("_").replace("_", "-"): value for key, value in vars(builds).items() if value}
    given["env"] = {k: v for k, v in next(iter(checked.values())).env.items() if not is_secret(k, v)}
    lines = [f"{k} = {_toml(v)}" for k, v in given.items() if v and k not in ("config", "environment")]
    lines += [f"# {key} = {_toml(value)}" for key, value in _EXAMPLES.items() if key not in given]
    lines += ["", "[suites.tests]", f"command = {_toml(shlex.join(argv or ['python', '-m', 'pytest']))}", ""]
    path.write_text(without_login("\n".join(lines)), encoding="utf-8")
    print(f"Wrote {path}. Next: wheelhound bisect --good REF --bad REF")
