from pathlib import Path

import pytest
from qa import put

from wheelhound.runners.suites.scripts import places_in, scripts_of, tools_in


@pytest.mark.parametrize(
    ("files", "command", "tools"),
    [
        ({"run.sh": "python -m pytest $f"}, "bash run.sh", ["pytest"]),
        ({"run.sh": "# not pytest\npython a.py  # nor pip"}, "./run.sh", []),
        ({"run.sh": "cd a; bash a/inner.sh", "a/inner.sh": "pip3.7 install x"}, "sh run.sh", ["pip"]),
        ({"Makefile": "t:\n\t@pytest"}, "make t", ["pytest"]),
        ({"go.py": "call([python, '-m', 'pytest'])"}, "python go.py", ["pytest"]),
        ({"go.py": '"""Not for pytest."""\npip = 1'}, "python go.py", []),
    ],
)
def test_the_tools_that_a_script_uses(files, command, tools):
    put(files)
    assert tools_in(scripts_of(command.split(), Path.cwd()), ["pytest", "pip"]) == tools


def test_the_folders_beside_it():
    put(
        {
            "suite/run.sh": "cd ../ops; python ../lib/a.py ../gone ../top.py ..",
            "ops/a": "",
            "lib/a.py": "",
            "top.py": "",
        }
    )
    cwd = Path("suite").absolute()
    assert places_in(scripts_of(["sh", "run.sh"], cwd), str(cwd)) == ["../ops", "../lib"]
