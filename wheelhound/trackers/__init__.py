"""Private. Issue trackers: GitHub and Gitea over REST, or a folder of Markdown files."""

from pathlib import Path

from wheelhound._core.config import TrackerSettings
from wheelhound.trackers.base import Tracker
from wheelhound.trackers.folder import Folder
from wheelhound.trackers.rest import Gitea, GitHub


def connect(settings: TrackerSettings) -> Tracker:
    if settings.kind == "folder":
        return Folder(Path(settings.folder))
    return GitHub(settings) if settings.kind == "github" else Gitea(settings)
