"""Scoring, explaining and exporting trained models."""
