"""The files around a test: those that it is given, and those that runs leave behind."""
