"""Wheelhound. The public Python API is `wheelhound.api`; every other module is private."""

__version__ = "0.1.0"
