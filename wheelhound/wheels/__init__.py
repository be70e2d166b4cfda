"""Private. Where builds come from, downloading, and the file store."""
