"""Hold the code still, and search among sets of dependencies: for the package, its release and its PR."""
