"""`--explain`: from a finding to its lines, its op, a small reproducer, and what the newest build does."""
