"""Searching for a model's settings with NNI."""
