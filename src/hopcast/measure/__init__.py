"""Measuring a network with real packets, in network namespaces of one Linux machine."""
