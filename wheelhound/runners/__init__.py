"""Private. Venvs, suites, failure signatures, and where runs execute."""
