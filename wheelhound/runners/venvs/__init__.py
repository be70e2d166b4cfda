"""A build's venv: its dependencies, its layout and its bytecode."""
