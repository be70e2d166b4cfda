"""What every sandbox for a stranger's code has in common."""

from collections.abc import Mapping

TEMPORARY_BYTES = 512 << 20
WORK = "/tmp/work"


def variables(env: Mapping[str, str]) -> dict[str, str]:
    inside = {key: value for key, value in env.items() if not key.lower().endswith("_proxy")}
    return inside | {"HOME": "/tmp", "TMPDIR": "/tmp", "XDG_CACHE_HOME": "/tmp/.cache"}
