"""Ray."""

from wheelhound.projects.project import Project

RAY = Project(
    module="ray",
    distribution="ray",
    presets={
        "ray": {
            "package": "ray",
            "repo": "https://github.com/ray-project/ray",
            "branch": "master",
            "wheel_url": "https://s3-us-west-2.amazonaws.com/ray-wheels/master/{commit}/"
            "ray-3.0.0.dev0-{python_tag}-{abi_tag}-manylinux2014_x86_64.whl",
        },
    },
)
