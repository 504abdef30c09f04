"""The figures and claims of the network-calculus paper."""
