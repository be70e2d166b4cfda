"""PyTorch."""

from wheelhound.projects.project import Project

PYTORCH = Project(
    module="torch",
    distribution="torch",
    nicknames=("pytorch",),
    presets={
        f"pytorch-nightly-{variant}": {
            "package": "torch",
            "repo": "https://github.com/pytorch/pytorch",
            "branch": "main",
            "index_url": f"https://download.pytorch.org/whl/nightly/{variant}/",
            "pre": True,
        }
        for variant in ("cpu", "cu126", "cu128", "cu130")
    },
    customary_imports={"F": "import torch.nn.functional as F", "nn": "from torch import nn"},
    download_folders=(".cache/torch/hub",),
)
