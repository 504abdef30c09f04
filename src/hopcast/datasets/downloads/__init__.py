"""Fetching public files."""
