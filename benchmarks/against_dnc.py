"""The built-in bounds against live DiscoDNC: agreement and speed.

With --save, DNC's answers for 20 of the random networks become the fixture that tests use where it is not
installed. With --reference FILE, both engines are also compared with a table of DNC's bounds for HVNet, with
the columns network, flow, latency_us, tfa_fifo_us, sfa_fifo_us, sfa_arb_us, pmoo_arb_us and tma_arb_us.
"""

import resource
import sys
import time
from pathlib import Path

import networkx as nx
import pandas as pd
from feed_forward_networks import feed_forward_network
from public_data import mirrored

from hopcast.base.garbage import collect_garbage_rarely
from hopcast.bounds import dnc
from hopcast.bounds.bound_engines import bound_networks
from hopcast.bounds.servers import fluid_graph
from hopcast.config.bounds import BuiltinBound, DncBound
from hopcast.config.installations import Dnc
from hopcast.datasets.hvnet import HVNET_NETWORKS
from hopcast.datasets.sim2hw_files import read_network
from hopcast.network.model import Network

FIXTURE = Path(__file__).parent.parent / "tests" / "fixtures" / "dnc" / "bounds.csv"
REFERENCE_COLUMNS = {
    "tfa_fifo_us": "tfa_s",
    "sfa_fifo_us": "sfa_s",
    "sfa_arb_us": "sfa_arbitrary_s",
    "pmoo_arb_us": "pmoo_s",
    "tma_arb_us": "tma_s",
}


def both(networks: list[Network], latency_s: float) -> list[pd.DataFrame]:
    engines = (BuiltinBound(node_latency_s=latency_s), DncBound(engine="dnc", node_latency_s=latency_s))
    tables = (bound_networks(networks, engine, Dnc()).set_index(["network", "flow"]) for engine in engines)
    return [table.filter(like="_s").dropna(axis=1, how="all") for table in tables]


def differences(first: pd.DataFrame, second: pd.DataFrame) -> str:
    ratios = first / second.loc[first.index, first.columns]
    return ", ".join(f"{name} {(ratio - 1).abs().max(skipna=False):.1e}" for name, ratio in ratios.items())


def meeting_again(network: Network) -> bool:
    """Whether two flows share two links, but not those between."""
    routes = network.routes
    shared = ([link in second for link in first] for first in routes for second in routes)
    return any(sum(b > a for a, b in nx.utils.pairwise([False, *marks])) > 1 for marks in shared)


def speed(hvnet: list[Network], installation: dnc.Installation) -> None:
    start = time.process_time()
    bound_networks(hvnet, BuiltinBound(), Dnc())
    ours_s = time.process_time() - start
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    installation.analyse([fluid_graph(network, 0) for network in hvnet], dnc.FIFO_ANALYSES)
    theirs_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    print(
        f"TFA and SFA of HVNet, CPU time: DNC {theirs_s:.1f} s, "
        f"built-in {ours_s:.2f} s: {theirs_s / ours_s:.0f} times"
    )
    for longest in (6, 12, 30):
        network = feed_forward_network(0, 100, 1000, longest)
        start = time.process_time()
        bound_networks([network], BuiltinBound(), Dnc())
        print(f"1,000 flows on 100 nodes, paths of up to {longest} hops: {time.process_time() - start:.2f} s")


def main() -> None:
    collect_garbage_rarely()  # as the command does
    installation = dnc.check_installation(Dnc())
    hvnet = [read_network(mirrored("sim2hw"), name) for name in HVNET_NETWORKS]
    speed(hvnet, installation)

    networks = [feed_forward_network(seed) for seed in range(200)]
    ours, theirs = both(networks, 1e-5)
    print(f"200 random networks, {sum(map(meeting_again, networks))} with flows that part and meet again")
    print("  largest relative difference:", differences(ours, theirs), flush=True)
    if "--save" in sys.argv:
        theirs.loc[[network.name for network in networks[:20]]].to_csv(FIXTURE)

    for latency_us in (0, 10):
        ours, theirs = both(hvnet, latency_us / 1e6)
        print(
            f"HVNet at {latency_us} us, {len(ours)} flows\n  built-in against DNC:", differences(ours, theirs)
        )
        least = theirs[["tfa_s", "sfa_s"]].min(axis=1) * (1 - 1e-6)
        print(
            "  below both TFA and SFA:",
            theirs[["pmoo_s", "tma_s"]].lt(least, axis=0).sum().to_dict(),
            flush=True,
        )
        if "--reference" in sys.argv:
            table = pd.read_csv(sys.argv[sys.argv.index("--reference") + 1], index_col=["network", "flow"])
            reference = table[table["latency_us"] == latency_us].rename(columns=REFERENCE_COLUMNS) / 1e6
            print("  built-in against the reference:", differences(ours, reference))
            print("  DNC against the reference:", differences(theirs, reference), flush=True)


if __name__ == "__main__":
    main()
