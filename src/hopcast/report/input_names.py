"""What the groups of a model's inputs are, in words for a figure's axis."""

_MEANINGS = {
    "flow": "the flow's rate and number of hops",
    "simulation": "simulated queueing",
    "simulated floor": "simulated latencies that it adds to",
    "simulated latency": "simulated latencies",
    "bounds": "network-calculus bound",
    "node load": "traffic through each node",
    "fan-out": "ways into and out of each node",
    "flow counts": "flows at each node and port",
    "port load": "traffic at each port",
    "port utilisation": "load of each port, over its rate",
    "edge port": "whether a port starts or ends flows",
    "node type": "whether a vertex is a flow, a link or a hop",
    "path position": "a hop's place on its path",
    "gamma parameters": "gamma fit of the packet gaps",
    "flow burst": "the flow's burst size",
    "TFA bound": "bound by total flow analysis",
    "SFA bound": "bound by separate flow analysis",
    "infinite bound": "whether a bound is infinite",
}


def explained(name: str) -> str:
    """A name that says it all, such as "flow rate", stays as it is."""
    return _MEANINGS.get(name, name)
