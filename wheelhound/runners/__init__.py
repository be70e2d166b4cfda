"""Private. One run of one suite on one build: Runner → Executor → Suite → Shell."""
