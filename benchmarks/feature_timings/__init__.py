"""The parts of the table of timings, which `everything.py` prints."""
