"""`triage`: read a bug report, run what can be run, and word the reply."""
