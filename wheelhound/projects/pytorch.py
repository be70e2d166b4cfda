"""PyTorch."""

from wheelhound.projects.project import Project

PYTORCH = Project(
    module="torch",
    distribution="torch",
    nicknames=("pytorch",),
    customary_imports={"F": "import torch.nn.functional as F", "nn": "from torch import nn"},
    download_folders=(".cache/torch/hub",),
)
