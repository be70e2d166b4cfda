"""Private. The types, configuration and journal that every layer shares."""
