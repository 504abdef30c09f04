"""What `hopcast plan` costs: on REPETITA's Abilene and GEANT, and with 100,000 demands on 300 nodes.

    HOPCAST_MIRROR=... python benchmarks/plan.py [--only abilene geant geant-max large large-slo]

Each is one command with its start-up. Beside it stands one full simulation of a second of Abilene.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import networkx as nx
import numpy as np

NODES = 300
DEMANDS = 100_000


def large_network(folder: Path, nodes: int = NODES, demands: int = DEMANDS, seed: int = 0) -> list[str]:
    """Cities in a square of 3,000 km, each joined to its nearest three. The metrics leave equal paths."""
    rng = np.random.default_rng(seed)
    places_km = rng.uniform(0, 3000, (nodes, 2))
    distances_km = np.linalg.norm(places_km[:, None] - places_km, axis=2)
    graph = nx.minimum_spanning_tree(nx.from_numpy_array(distances_km))
    graph.add_edges_from(
        (node, int(near)) for node in range(nodes) for near in distances_km[node].argsort()[1:4]
    )
    edges = [(a, b) for ends in graph.edges for a, b in (ends, ends[::-1])]
    lines = [f"NODES {nodes}", "label x y", *(f"n{i} {x:.0f} {y:.0f}" for i, (x, y) in enumerate(places_km))]
    lines += [f"EDGES {len(edges)}", "label src dest weight bw delay"]
    lines += [
        f"e{i} {a} {b} {1 + distances_km[a, b] // 100:.0f} 100000000 {5 * distances_km[a, b]:.0f}"
        for i, (a, b) in enumerate(edges)
    ]
    (folder / "large.graph").write_text("\n".join(lines))
    sources = rng.integers(nodes, size=demands)
    targets = (sources + rng.integers(1, nodes, demands)) % nodes
    rates_kbps = rng.integers(100, 10_000, demands)
    rows = (
        f"d{i} {a} {b} {rate}"
        for i, (a, b, rate) in enumerate(zip(sources, targets, rates_kbps, strict=True))
    )
    (folder / "large.demands").write_text("\n".join([f"DEMANDS {demands}", "label src dest bw", *rows]))
    return [str(folder / "large.graph"), "--flows", str(folder / "large.demands")]


def repetita(name: str) -> list[str]:
    folder = Path(os.environ["HOPCAST_MIRROR"], "repetita/data/2016TopologyZooUCL_inverseCapacity")
    return [str(folder / f"{name}.graph"), "--flows", str(folder / f"{name}.0000.demands")]


def timed(arguments: list[str]) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds, and the peak memory in MB."""
    start_s = time.perf_counter()
    command = [str(Path(sys.executable).with_name("hopcast")), *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1), command
    return time.perf_counter() - start_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=["abilene", "geant", "geant-max", "large", "large-slo"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        large = large_network(Path(folder))
        files = ["-o", f"{folder}/links.csv", "--report", f"{folder}/plan.html"]
        commands = {
            "abilene": [*repetita("Abilene"), "--slo", "p99=20ms"],
            "geant": [*repetita("Geant2012"), "--slo", "p99=20ms"],
            "geant-max": [*repetita("Geant2012"), "--slo", "max=20ms"],
            "large": large,
            "large-slo": [*large, "--slo", "p99=25ms"],
        }
        timed(["plan", *commands["abilene"]])  # so that numba's cache is warm
        _, simulated_s, _ = timed(["simulate", *repetita("Abilene"), "--duration", "1s"])
        print(f"simulating 1 s of Abilene: {simulated_s:.1f} CPU s")
        for name in options.only:
            wall_s, cpu_s, memory_mb = timed(["plan", *commands[name], *files])
            print(
                f"{name}: {wall_s:.1f} s, {cpu_s:.1f} CPU s, which is {cpu_s / simulated_s:.1f} times that; "
                f"{memory_mb:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
