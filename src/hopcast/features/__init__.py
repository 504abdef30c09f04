"""Networks, simulated statistics and labels, joined into what a model sees."""
