"""Private. The jobs that users run, built on the search and the runners."""
