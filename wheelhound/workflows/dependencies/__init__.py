"""`bisect --dependencies`: the project stands still, and its dependencies move."""
