"""Models on the graph of flows, queues and links: MHNet and its relatives."""
