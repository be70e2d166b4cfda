"""Images of Podman or Docker: finding one, and running commands in it."""
