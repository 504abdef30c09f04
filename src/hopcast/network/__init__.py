"""The network type, its kinds of traffic, and what-if cases."""
