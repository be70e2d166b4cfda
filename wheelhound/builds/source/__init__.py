"""Wheels that are made here from a commit: built, or laid over another wheel."""
