"""Run the command line in a process forked from one that has imported it, which saves a second each time."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *("forked", "git", "pypi_simple", "wheelhound.cli", "wheelhound.cli.terminal"),
        *("wheelhound.workflows.compare.job", "wheelhound.workflows.watch.tick"),
        *("wheelhound.workflows.triage.job", "psutil", "jinja2"),
    ]
)


def _main(arguments, cwd, env, folder):
    from wheelhound.cli import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(f"{folder}/{name}", os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    sys.argv = ["wheelhound", *arguments]
    main()


def run(arguments):
    with tempfile.TemporaryDirectory() as folder:
        child = _CONTEXT.Process(target=_main, args=(arguments, os.getcwd(), dict(os.environ), folder))
        child.start()
        child.join()
        printed = [Path(folder, name).read_text(encoding="utf-8") for name in ("stdout", "stderr")]
    return subprocess.CompletedProcess(arguments, child.exitcode, *printed)
