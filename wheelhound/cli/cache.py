import json
from typing import Annotated

from typer import Option

from wheelhound.cli.options import ConfigFile, Json


def command(
    max_size: Annotated[str | None, Option(metavar="SIZE", help="Shrink to this now, such as 10GB.")] = None,
    clear: Annotated[bool, Option("--clear", help="Remove all that is not in use. Results stay.")] = False,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Show the cache's size, or shrink it."""
    from wheelhound._core.config import load, parse_size
    from wheelhound._core.home import Home
    from wheelhound._core.results import SCHEMA
    from wheelhound.builds.store import Store

    configured = load(config).cache_size
    cap = 0 if clear else configured if max_size is None else parse_size(max_size, "--max-size")
    home = Home()
    home.sweep()
    store = Store(home)
    store.evict(cap)
    usage = store.usage()
    if as_json:
        print(json.dumps({"schema": SCHEMA, "path": str(home.cache), "cap": cap, **vars(usage)}, indent=2))
    else:
        print(
            f"{home.cache}: {usage.bytes / 1e9:.2f} GB of {cap / 1e9:g} GB, {usage.layers} wheels and dependency sets"
        )
