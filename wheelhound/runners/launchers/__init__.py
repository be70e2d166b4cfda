"""What a command is started in: the host itself, or a sandbox."""
