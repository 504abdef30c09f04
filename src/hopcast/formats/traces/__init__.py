"""Recorded packets, from a capture or a CSV file."""
