"""BNNetSimulator's data sets: folders with `graphs/`, `routings/` and archives of results."""
