"""Models without a training."""
