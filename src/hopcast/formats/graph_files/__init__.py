"""GraphML and GML topologies."""
