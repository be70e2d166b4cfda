"""Set up a watch, tick it, and read its folder of issues."""

import json
import re
from pathlib import Path

from world import CHECK, wheelhound

SUITE = '[suites.check]\ncommand = "python check.py"\n'
PYTEST_SUITE = '[suites.all]\ncommand = "pytest -p no:cacheprovider"\n'


def configure(project, more=SUITE, check=CHECK):
    Path("check.py").write_text(check)
    Path("wheelhound.toml").write_text(
        f'repo = "{project.repo}"\nbranch = "main"\nwheel-url = "{project.template}"\n{more}'
    )


def tick(*options, code=0):
    return json.loads(wheelhound("watch", "--json", *options, code=code).stdout)


def actions(result):
    return [event["action"] for event in result["events"]]


def filed():
    return {path.stem: path.read_text() for path in sorted(Path("wheelhound-issues").glob("*.md"))}


def titles(state="open"):
    return [re.search("title: (.*)", text)[1] for text in filed().values() if f"\nstate: {state}\n" in text]


def comments(number):
    return [text.partition("\n")[2] for name, text in filed().items() if name.startswith(f"{number}.")]
