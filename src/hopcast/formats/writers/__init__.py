"""Writing a scheduled network: as a network file, and as the commands of Linux's `tc`."""
