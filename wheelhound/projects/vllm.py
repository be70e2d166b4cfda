"""vLLM."""

from wheelhound.projects.project import Project

VLLM = Project(
    module="vllm",
    distribution="vllm",
    presets={
        "vllm": {
            "package": "vllm",
            "repo": "https://github.com/vllm-project/vllm",
            "branch": "main",
            "wheel_url": "https://wheels.vllm.ai/{commit}/vllm/",
        },
    },
)
