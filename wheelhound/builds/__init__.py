"""Private. What can be tested: timelines, git, indexes, downloads, source builds and the file store."""
