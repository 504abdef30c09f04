"""Per-flow latency quantiles by simulation, corrected by measurements."""

__version__ = "0.9.0"
