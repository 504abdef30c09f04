"""Choosing paths, classes, offsets, gates and idle slopes. Only `bounds/` and the judge confirm a result."""
