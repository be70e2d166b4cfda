"""`compare`: which failures are a PR's own, and which are the base's too."""
