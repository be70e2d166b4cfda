"""Private. Saved results as Markdown, HTML, JSON and tracker issues."""
