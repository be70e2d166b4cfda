"""What a command is started in: the host itself, a sandbox, or a container."""
