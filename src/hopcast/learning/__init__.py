"""Splitting, training, predicting and scoring, shared by all models."""
