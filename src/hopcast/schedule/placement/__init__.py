"""Paths, offsets and gate lists for periodic streams. `place.py` is the way in.

Each frame gets a slot at each port: all the times at which it can be there, with any of its sizes and any
clock error. No two slots of one queue overlap, so no frame ever affects another. Times are picoseconds.
"""
