"""Models on the visits of flows to nodes."""
