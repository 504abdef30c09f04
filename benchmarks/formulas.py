"""The stochastic bound and the queueing estimate against the simulation, on random networks.

    python benchmarks/formulas.py [--networks 200] [--first-seed 0]

The bound is broken if any simulated packet takes longer, or is dropped where it rules that out, or if a
p99 is above its own bound. Half of the networks have no propagation to hide behind, and a third have ports
that are overloaded.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import yaml

from hopcast.config.simulate import BuiltinSimulation
from hopcast.formats.readers import read_cases
from hopcast.network.equal_paths import in_parts
from hopcast.network.model import Network
from hopcast.network.what_if import scaled
from hopcast.queueing.formulas import Formulas
from hopcast.queueing.mg1_estimates import MG1Estimates
from hopcast.queueing.variant import Variant
from hopcast.simulate.builtin import simulate_network
from hopcast.simulate.engine.work import packet_hops

WORK = 1e7
# A quantile gets a bound of its own only if it has a limit. It is checked on flows with enough packets.
SLO = (("p99_s", 1.0),)
LEAST_PACKETS = 1000
MIX = [{"size": "64 B", "share": 7}, {"size": "576 B", "share": 4}, {"size": "1472 B", "share": 1}]
TRAFFIC = [
    "cbr",
    {"model": "gamma", "shape": 2},
    {"model": "on-off", "on": "2 ms", "off": "1 ms"},
    {"model": "bursts", "on": "2 ms", "off": "3 ms"},
]


def random_network(seed: int, folder: Path) -> Network:
    """A third of the networks have schedulers, and a third other traffic beside Poisson."""
    rng = np.random.default_rng(seed)
    nodes = int(rng.integers(5, 11))
    graph = nx.connected_watts_strogatz_graph(nodes, int(rng.choice([2, 4])), 0.3, seed=seed)
    has_schedulers, has_other_traffic = rng.random(2) < 1 / 3
    rates = ["1 Gbit/s"] if rng.random() < 0.5 else ["100 Mbit/s", "400 Mbit/s", "1 Gbit/s"]
    sizes = [["1472 B"], [MIX], ["200 B", "700 B", "1472 B", MIX], ["64 B", "8972 B"]][rng.integers(4)]
    schedulers = [{}, {"scheduler": "sp"}, {"scheduler": "drr", "weights": [3, 1]}]
    schedulers += [{"scheduler": name, "weights": [1, 2]} for name in ("wfq", "virtual-clock")]
    links = [
        {
            "nodes": [f"n{a}", f"n{b}"],
            "rate": str(rng.choice(rates)),
            "delay": f"{rng.uniform(0.05, 2) if seed % 2 else 0:.3f} ms",
            "metric": int(rng.integers(1, 3)),
            "buffer": str(rng.choice(["unlimited", "30 packets", "100 packets", "50 kB", "1 MB"])),
        }
        | (schedulers[rng.integers(len(schedulers))] if has_schedulers else {})
        for a, b in graph.edges
    ]
    flows = []
    for number in range(rng.integers(5, 31)):
        source, target = rng.choice(nodes, 2, replace=False)
        flows.append(
            {
                "name": f"f{number}",
                "from": f"n{source}",
                "to": f"n{target}",
                "rate": f"{rng.uniform(1, 5):.2f} Mbit/s",
                "packet_size": sizes[rng.integers(len(sizes))],
                "traffic": TRAFFIC[rng.integers(len(TRAFFIC))]
                if has_other_traffic and rng.random() < 0.3
                else "poisson",
                "class": int(rng.integers(2)),
                "split": bool(rng.random() < 0.5),
            }
        )
    path = folder / f"network-{seed}.yaml"
    path.write_text(yaml.safe_dump({"links": links, "flows": flows}))
    network = in_parts(next(read_cases(path)).network)
    fixed = (replace(flow, has_choice=False, is_routed=False) for flow in network.flows)
    network = replace(network, flows=tuple(fixed))
    load = rng.uniform(0.2, 0.95) if seed % 3 else rng.uniform(0.98, 1.4)
    return scaled(network, load / max(network.link_utilisations()))


def compared(network: Network) -> pd.DataFrame:
    """Return a row for each flow, or part of a split one."""
    settings = BuiltinSimulation(duration_s=WORK / packet_hops(network, 1))
    placed = replace(network, flows=tuple(replace(flow, whole=None, slo=SLO) for flow in network.flows))
    simulated = simulate_network(placed, settings).statistics
    formulas = Formulas(placed)
    found = formulas.answers(formulas.intact, Variant(), finds_overloads=False)
    bound = found.answers[-1]
    is_lossless = bound.estimate("loss").sure.high < 1
    estimates = MG1Estimates(placed)
    p99_s = [
        estimates.statistics(flow)["p99_s"] if is_so else np.nan for flow, is_so in enumerate(is_lossless)
    ]
    high_s = np.where(simulated["packets"] >= LEAST_PACKETS, bound.estimate("p99_s").sure.high, np.nan)
    return pd.DataFrame(
        {
            "has_delays": any(link.delay_s for link in network.links),
            "has_overload": max(network.link_utilisations()) > 1,
            "is_bounded": is_lossless,
            "is_broken": (simulated["max_s"] > bound.longest_s)
            | (is_lossless & (simulated["loss"] > 0))
            | (simulated["p99_s"] > high_s),
            "error": p99_s / simulated["p99_s"] - 1,
            "bound_over_p99": (high_s - found.nearest_s) / (simulated["p99_s"] - found.nearest_s),
            "bound_over_max": (bound.longest_s - found.nearest_s) / (simulated["max_s"] - found.nearest_s),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.networks)
    with tempfile.TemporaryDirectory() as folder:
        table = pd.concat([compared(random_network(seed, Path(folder))) for seed in seeds])
    bounded = table[table["is_bounded"]]
    print(f"{len(table):,} flows, of which {len(bounded):,} are bounded without loss")
    print(f"of those, {bounded['has_overload'].sum():,} are in a network with an overload")
    print(f"broken bounds: {table['is_broken'].sum()}")
    for name in ("max", "p99"):
        ratios = bounded[f"bound_over_{name}"]
        ratios = ratios[np.isfinite(ratios) & (ratios > 0)]
        print(
            f"bound on the queueing over the simulated {name}, for {len(ratios):,} flows: "
            f"{ratios.median():.1f}, and {ratios.min():.2f} at least"
        )
    groups = {
        "all": bounded,
        "with delays": bounded.query("has_delays"),
        "without": bounded.query("~has_delays"),
    }
    for name, own in groups.items():
        errors = own["error"].abs()
        print(
            f"{name}: p99 is within 10% for {(errors <= 0.1).mean():.1%} of {len(own):,} flows, "
            f"with a median error of {errors.median():.1%}"
        )


if __name__ == "__main__":
    main()
