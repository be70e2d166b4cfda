"""Private. The orchestrator, its run log, and the refining and explaining of a finding."""
