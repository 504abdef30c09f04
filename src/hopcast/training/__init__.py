"""Splitting the networks, and fitting a model to those for training."""
