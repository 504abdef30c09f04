"""Learning from simulated labels, before a model is trained on the measured ones."""
