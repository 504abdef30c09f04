"""Networks, simulated statistics, bounds and labels, joined into what a model sees."""
