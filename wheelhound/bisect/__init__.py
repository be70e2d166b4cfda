"""Private. History, the search, and the orchestrator that feeds it."""
