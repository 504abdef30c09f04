"""Packet-level simulation: a network in, a row of statistics per flow out."""
