"""What is run: commands, pytest suites, op calls and models."""
