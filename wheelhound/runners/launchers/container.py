"""Start each command in a new container of an image, with the venv and the suite's files at their own paths."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from wheelhound._core import environ
from wheelhound._core.process import Exit
from wheelhound.builds.containers import running, sharing
from wheelhound.builds.containers.image import Image
from wheelhound.runners import machine
from wheelhound.runners.launchers import sandbox
from wheelhound.runners.launchers.launcher import Launch, missing

_MOST_TASKS = 1024  # an engine counts threads too


@dataclass(frozen=True)
class Container:
    """With a limit of `memory` it is a sandbox, like `Bubblewrap`."""

    image: Image
    memory: int | None = None

    @property
    def is_sealed(self) -> bool:
        return self.memory is not None

    def inherited(self) -> dict[str, str]:
        return sharing.variables(self.image, environ.inherited())

    def run(self, launch: Launch) -> Exit:
        options = self._walls(launch) if self.is_sealed else self._doors(launch)
        if machine.gpus():
            options.append("--device=nvidia.com/gpu=all" if self.image.is_podman else "--gpus=all")
        try:
            ended = running.run(
                self.image,
                launch.argv,
                cwd=sandbox.WORK if self.is_sealed else launch.cwd,
                env=sandbox.variables(launch.env) if self.is_sealed else launch.env,
                options=options,
                scratch=launch.venv.parent,
                timeout=launch.timeout,
                heartbeat=launch.heartbeat,
                cancel=launch.cancel,
                attached=launch.attached,
            )
        except (FileNotFoundError, PermissionError) as error:
            if error.filename != launch.argv[0]:
                raise
            raise missing(f"{launch.argv[0]}, in {self.image.name},") from None
        return replace(ended, overstepped=self.is_sealed and ended.code == -9 and not ended.timed_out)

    def _doors(self, launch: Launch) -> list[str]:
        home = f"{self.image.cache}/home"
        os.makedirs(home, exist_ok=True)
        given = [
            value
            for name, value in launch.env.items()
            if name != "PATH" and value != self.image.env.get(name)
        ]
        named = sharing.mentioned([*launch.argv, *given])
        around = [each for folder in launch.shared for each in _around(Path(folder))]
        shared = [*launch.own, home, *launch.shared, *sharing.shareable(self.image, named + around)]
        return [*running.OPEN, *running.volumes(shared, sharing.certificates(launch.env))]

    def _walls(self, launch: Launch) -> list[str]:
        options = ["--network=none", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
        options += [f"--memory={self.memory}", f"--memory-swap={self.memory}", f"--pids-limit={_MOST_TASKS}"]
        options += [f"--shm-size={sandbox.TEMPORARY_BYTES}", running.volume(str(launch.venv))]
        options += [
            f"--tmpfs={f}:rw,exec,mode=1777,size={sandbox.TEMPORARY_BYTES}" for f in ("/tmp", sandbox.WORK)
        ]
        options += [running.volume(str(file), f"{sandbox.WORK}/{file.name}") for file in launch.cwd.iterdir()]
        return (
            [*options, "--read-only-tmpfs=false", "--image-volume=ignore"]
            if self.image.is_podman
            else options
        )


def _around(path: Path) -> list[str]:
    """Return the repository that holds a suite's folder, whose tests may import from it, and its links' targets."""
    top = [str(folder) for folder in (path, *path.parents) if (folder / ".git").exists()][:1]
    links = [entry for entry in path.iterdir() if entry.is_symlink()] if path.is_dir() else []
    return top + [os.path.realpath(link) for link in links]
