"""Models on the graph of flows, links and paths: Sim2HW and the network-calculus GNN."""
