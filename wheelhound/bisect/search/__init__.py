"""The pure search: from outcomes to labels, and from labels to the next run or the conclusion. No I/O."""
