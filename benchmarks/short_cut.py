"""The short cut against the full simulation, on random networks that the simulation can afford.

    python benchmarks/short_cut.py [--networks 200] [--first-seed 0]

For each statistic, the short cut's upper end is the tightest SLO that it would call met. That is a false
"meets" if the simulation's interval lies above it. Half of the networks have no propagation to hide behind.
"""

import argparse
import tempfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import yaml

from hopcast.formats.readers import read_cases
from hopcast.network.equal_paths import in_parts
from hopcast.network.model import Network
from hopcast.network.what_if import scaled
from hopcast.predict.short_cut.estimates import Estimates
from hopcast.predict.short_cut.quick_verdicts import ShortCut
from hopcast.predict.simulation_model import simulate_repeatedly
from hopcast.simulate.engine.run import packet_hops

WORK = 1e7
STATISTICS = ("mean_s", "p50_s", "p99_s", "p99_9_s", "variance_s2", "loss")
MIX = [{"size": "64 B", "share": 7}, {"size": "576 B", "share": 4}, {"size": "1472 B", "share": 1}]
TRAFFIC = ["cbr", {"model": "gamma", "shape": 2}, {"model": "on-off", "on": "2 ms", "off": "1 ms"}]


def random_network(seed: int, folder: Path) -> Network:
    """A third of the networks have schedulers, and a third other traffic beside Poisson."""
    rng = np.random.default_rng(seed)
    nodes = int(rng.integers(5, 11))
    graph = nx.connected_watts_strogatz_graph(nodes, int(rng.choice([2, 4])), 0.3, seed=seed)
    has_schedulers, has_other_traffic = rng.random(2) < 1 / 3
    rates = ["1 Gbit/s"] if rng.random() < 0.5 else ["100 Mbit/s", "400 Mbit/s", "1 Gbit/s"]
    sizes = [["1472 B"], [MIX], ["200 B", "700 B", "1472 B", MIX]][rng.integers(3)]
    schedulers = [{}, {"scheduler": "sp"}, {"scheduler": "drr", "weights": [3, 1]}]
    links = [
        {
            "nodes": [f"n{a}", f"n{b}"],
            "rate": str(rng.choice(rates)),
            "delay": f"{rng.uniform(0.05, 2) if seed % 2 else 0:.3f} ms",
            "metric": int(rng.integers(1, 3)),
            "buffer": str(rng.choice(["unlimited", "30 packets", "100 packets", "50 kB"])),
        }
        | (schedulers[rng.integers(3)] if has_schedulers else {})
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
                "traffic": TRAFFIC[rng.integers(3)]
                if has_other_traffic and rng.random() < 0.3
                else "poisson",
                "class": int(rng.integers(2)),
                "split": bool(rng.random() < 0.5),
            }
        )
    path = folder / f"network-{seed}.yaml"
    path.write_text(yaml.safe_dump({"links": links, "flows": flows}))
    network = in_parts(next(read_cases(path)).network)
    return scaled(network, rng.uniform(0.2, 0.95) / max(network.link_utilisations()))


def compared(network: Network) -> pd.DataFrame:
    """A row for each flow, or part of a split one."""
    simulated = simulate_repeatedly(network, WORK / packet_hops(network, 1), 0).flows
    ends = ShortCut(network, is_placed=True).intact_ends()
    estimates = Estimates(network)
    is_bounded = np.isfinite(ends.scale_s)
    p99_s = [
        estimates.statistics(flow, ends.scale_s[flow])["p99_s"] if is_bounded[flow] else np.nan
        for flow in range(len(network.flows))
    ]
    return pd.DataFrame(
        {
            "has_delays": any(link.delay_s for link in network.links),
            "is_bounded": is_bounded,
            "error": p99_s / simulated["p99_s"] - 1,
            "upper_over_p99": ends.upper("p99_s") / simulated["p99_s"],
            **{name: simulated[f"lower_{name}"] > ends.upper(name) * (1 + 1e-9) for name in STATISTICS},
        }
    ).assign(network=network.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.networks)
    with tempfile.TemporaryDirectory() as folder:
        table = pd.concat([compared(random_network(seed, Path(folder))) for seed in seeds])
    bounded = table[table["is_bounded"]]
    print(f"{len(table):,} flows, of which the short cut bounds {len(bounded):,}")
    print('false "meets":', bounded[list(STATISTICS)].sum().to_dict())
    groups = {
        "all": bounded,
        "with delays": bounded.query("has_delays"),
        "without": bounded.query("~has_delays"),
    }
    for name, own in groups.items():
        errors = own["error"].abs()
        print(
            f"{name}: p99 within 10% for {(errors <= 0.1).mean():.1%} of {len(own):,} flows, median error "
            f"{errors.median():.1%}; the upper end is {own['upper_over_p99'].median():.2f} times p99 at the "
            f"median, and {own['upper_over_p99'].min():.3f} at least"
        )


if __name__ == "__main__":
    main()
