"""Does `hopcast calibrate` find hidden parameters, and predict a network with 20% more traffic?

    python benchmarks/calibration.py [--networks 3] [--only software]

Each network has 50 flows. A long run on the hidden equipment stands in for the measurements of 10 of them,
so this shows the fit, and says nothing about real equipment.
"""

import argparse
import tempfile
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import yaml

from hopcast import api
from hopcast.formats.equipment_file import read_equipment

FLOWS = 50
PROBES = 10
MEASURED_S = 30
GROWTH = 1.2
PROBED = ["flow", "min_s", "p50_s", "mean_s", "p90_s", "p99_s", "loss", "packets"]
# By name: the load of the busiest link, and the equipment. A packet rate counts the busiest node's as 1.
CASES = {
    "switches": (0.7, {"delay": "8 us", "delay_per_byte": "4 ns"}),
    "congested": (1.1, {"delay": "20 us", "buffer": "300 kB"}),
    "software": (0.5, {"delay": "15 us", "packet_rate": 1.4}),
    "pauses": (0.5, {"delay": "10 us", "random_delay": "40 us", "random_spread": 0.8}),
    "token buckets": (0.8, {"delay": "5 us", "burst": "50 us"}),
}


def network_keys(seed: int, load: float) -> tuple[dict[str, object], float]:
    """A network file, and the packet rate of its busiest node."""
    rng = np.random.default_rng(seed)
    graph = nx.connected_watts_strogatz_graph(12, 4, 0.3, seed=seed)
    paths = [nx.shortest_path(graph, *rng.choice(12, 2, replace=False)) for _ in range(FLOWS)]
    sizes = rng.choice([200, 500, 1000, 1400], FLOWS)
    rates = rng.uniform(0.3, 1, FLOWS) / (sizes + 66) / 8
    visits = pd.DataFrame(
        (node, following, rate, 8 * rate * (size + 66))
        for path, size, rate in zip(paths, sizes, rates, strict=True)
        for node, following in zip(path, [*path[1:], None], strict=True)
    )
    scale = load * 1e9 / visits.groupby([0, 1])[3].sum().max()
    flows = [
        {
            "name": f"f{i}",
            "path": [f"n{node}" for node in path],
            "packet_size": f"{size} B",
            "rate": f"{8 * size * rate * scale:.0f} bit/s",
        }
        for i, (path, size, rate) in enumerate(zip(paths, sizes, rates, strict=True))
    ]
    links = [{"nodes": [f"n{a}", f"n{b}"], "rate": "1 Gbit/s", "delay": "1 us"} for a, b in graph.edges]
    return {"links": links, "flows": flows}, scale * visits.groupby(0)[2].sum().max()


def try_once(folder: Path, case: str, seed: int) -> dict[str, object]:
    load, hidden = CASES[case]
    keys, packets_per_s = network_keys(seed, load)
    if isinstance(times := hidden.get("packet_rate"), float):
        hidden = hidden | {"packet_rate": f"{times * packets_per_s:.0f} packets/s"}
    network, truth, fitted = (folder / f"{name}.yaml" for name in ("network", "truth", "fitted"))
    network.write_text(yaml.safe_dump(keys))
    truth.write_text(yaml.safe_dump({"kinds": {"default": hidden}}))
    measured = api.simulate(network, equipment=truth, duration_s=MEASURED_S, seed=1000 + seed)
    # As an engineer would, half of the probes go to the flows that fare worst.
    worst = measured.nlargest(PROBES // 2, "p99_s")
    others = measured.drop(worst.index).sample(PROBES - len(worst), random_state=seed)
    pd.concat([worst, others])[PROBED].to_csv(folder / "probes.csv", index=False)

    start_s = time.process_time()
    api.calibrate(network, probes=folder / "probes.csv", output=fitted)
    cpu_s = time.process_time() - start_s
    true, found = (vars(read_equipment(path).equipment.devices["default"]) for path in (truth, fitted))
    misses = {
        name: (found[name] or 0) / value - 1 for name, value in true.items() if value and found[name] != value
    }
    true_p99, found_p99 = (
        api.predict(network, equipment=path, scale=GROWTH, duration_s=MEASURED_S / 3, seed=own).query(
            "case != 'base'"
        )["p99_s"]
        for path, own in ((truth, 2000), (fitted, 0))
    )
    errors = 100 * (found_p99 / true_p99 - 1).abs()
    return {
        "case": case,
        "seed": seed,
        "cpu_s": cpu_s,
        "worst_parameter_percent": 100 * max(map(abs, misses.values()), default=0),
        "median_p99_percent": errors.median(),
        "worst_p99_percent": errors.max(),
        "found": yaml.safe_load(fitted.read_text())["kinds"]["default"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for case in options.only:
            for seed in range(options.first_seed, options.first_seed + options.networks):
                rows.append(try_once(Path(folder), case, seed))
                print(
                    *(f"{value:.1f}" if isinstance(value, float) else value for value in rows[-1].values()),
                    flush=True,
                )
    print(
        pd.DataFrame(rows)
        .drop(columns=["seed", "found"])
        .groupby("case", sort=False)
        .max()
        .round(1)
        .to_string()
    )


if __name__ == "__main__":
    main()
