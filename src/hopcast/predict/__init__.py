"""Answering a user's own network: predictions with intervals, SLO verdicts, and what-if cases."""
