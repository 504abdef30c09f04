"""A user's measurements: summaries, packets and HdrHistogram listings."""
