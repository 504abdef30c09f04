"""The built-in engine against Sim2HW's published OMNeT++ table: 97 networks, 60 s, 1 Gbit/s, 2 cores.

That table has INET's routes, not the flows' own, so flows are grouped by whether a route could differ.
With --omnet, the network with the most flows that are far off also runs in OMNeT++, on INET's routes.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice

import networkx as nx
import pandas as pd
from public_data import hvnet, mirrored

from hopcast.config.installations import Omnet
from hopcast.config.simulate import BuiltinSimulation, OmnetSimulation
from hopcast.datasets.sim2hw_files import read_published
from hopcast.network.model import Network
from hopcast.simulate.builtin import simulate_network
from hopcast.simulate.omnet.omnet_runs import check_installation, simulate_with_omnet

# INET's queue of 1,000 packets does not count the one being sent.
SETTINGS = BuiltinSimulation(duration_s=60, link_rate_bps=1e9, buffer_packets=1001)


def route_groups(network: Network) -> list[str]:
    graph = nx.Graph(list(network.link_index))
    shortest = [
        list(islice(nx.all_shortest_paths(graph, flow.path[0], flow.path[-1]), 100)) for flow in network.flows
    ]
    unsure = [paths != [list(flow.path)] for flow, paths in zip(network.flows, shortest, strict=True)]
    touched = {
        hop
        for flow, paths, differs in zip(network.flows, shortest, unsure, strict=True)
        for path in (flow.path, *paths)
        for hop in nx.utils.pairwise(path)
        if differs
    }
    return [
        "its own route may differ"
        if differs
        else "shares a link with one that may"
        if touched & set(nx.utils.pairwise(flow.path))
        else "neither"
        for flow, differs in zip(network.flows, unsure, strict=True)
    ]


def simulated(name: str) -> pd.DataFrame:
    network = hvnet(name)
    statistics = simulate_network(network, SETTINGS).statistics
    return statistics.assign(hops=[flow.hops for flow in network.flows], routes=route_groups(network))


def main() -> None:
    theirs = read_published(mirrored("sim2hw"), "omnet").statistics.set_index(["network", "flow"])
    start = time.perf_counter()
    with ProcessPoolExecutor(2) as pool:
        ours = pd.concat(pool.map(simulated, theirs.index.unique("network"))).set_index(["network", "flow"])
    seconds = time.perf_counter() - start
    memory_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    work = (ours["packets_sent"] * ours["hops"]).sum()
    print(f"{work:.2e} packet-hops in {seconds:.0f} s, with at most {memory_mb:.0f} MB a process\n")

    names = ["min_s", "mean_s", "p50_s", "p95_s", "p99_s", "p99_9_s"]
    errors = 100 * (ours[names] / theirs[names] - 1).abs()
    print(f"median error of {len(errors)} flows (%):", errors.median().round(3).to_dict(), "\n")
    mean = errors["mean_s"].groupby(ours["routes"])
    summary = {"flows": mean.size(), "median": mean.median(), "worst": mean.max()}
    summary["over 5%"] = (errors["mean_s"] > 5).groupby(ours["routes"]).sum()
    print("error of the mean (%), by route:", pd.DataFrame(summary).round(2), sep="\n")
    print(
        "\nworst of 'neither':", errors[ours["routes"] == "neither"].nlargest(5, "mean_s").round(1), sep="\n"
    )

    if "--omnet" in sys.argv:
        far = errors["mean_s"][errors["mean_s"] > 5]
        name = far.groupby("network").size().idxmax()
        settings = OmnetSimulation(
            engine="omnet", duration_s=3, link_rate_bps=1e9, buffer_packets=1001, routes="inet"
        )
        live = simulate_with_omnet(hvnet(name), settings, check_installation(Omnet())).statistics.set_index(
            "flow"
        )
        again = 100 * (live["mean_s"] / theirs.loc[name, "mean_s"] - 1).abs()
        both = pd.DataFrame({"given routes": far[name], "INET's routes": again[far[name].index]})
        print(f"\nerror of the mean (%) of {name}'s {len(both)} far-off flows:")
        print(both.agg(["median", "max"]).round(2))


if __name__ == "__main__":
    main()
