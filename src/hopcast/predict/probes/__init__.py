"""Measurements of some flows, and how they correct a model."""
