"""Wall time and peak memory of `hopcast predict`, beside those of importing torch.

A small network shows the start-up: with nothing compiled, and later. Two grids run with `--model hvnet`.
"""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import yaml

import hopcast

HOPCAST = Path(sys.executable).with_name("hopcast")
ROUNDS = 3
SMALL_NETWORK = """
links: [{nodes: [a, b], rate: 10 Mbit/s}]
flows: [{path: [a, b], name: call, rate: 100 kbit/s, packet_size: 200 B, slo: {p99: 50 ms}}]
"""


def grid(flows: int, side: int, seed: int = 0) -> dict[str, Any]:
    """A grid with flows of 1 to 120 Mbit/s, as in HVNet, between nodes that are up to 4 hops apart."""
    graph = nx.relabel_nodes(nx.grid_2d_graph(side, side), "{0[0]}.{0[1]}".format)
    rng = np.random.default_rng(seed)
    pairs = [(a, b) for a, near in nx.all_pairs_shortest_path_length(graph, 4) for b in near if a != b]
    entries = [
        {"name": f"f{number}", "from": a, "to": b, "rate": f"{rng.uniform(1, 120):.0f} Mbit/s"}
        for number, (a, b) in enumerate(rng.choice(pairs, flows).tolist())
    ]
    defaults = {"link": {"rate": "1.5 Gbit/s"}, "flow": {"packet_size": "363 B", "slo": {"p99.9": "1 ms"}}}
    links = [{"nodes": list(edge)} for edge in graph.edges]
    return {"defaults": defaults, "links": links, "flows": entries}


def write_network(path: Path, flows: int, side: int) -> None:
    """Each flow has its path. Where hashes pick among equal ones, a model runs for up to 21 placements."""
    network = grid(flows, side)
    graph = nx.Graph(link["nodes"] for link in network["links"])
    for flow in network["flows"]:
        flow["path"] = nx.shortest_path(graph, flow.pop("from"), flow.pop("to"))
    path.write_text(yaml.safe_dump(network))


def timed(*command: str | Path) -> tuple[float, float]:
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def timed_round(commands: dict[str, tuple[str | Path, ...]], small: Path) -> dict[str, tuple[float, float]]:
    """Time the commands, and then the small network twice with a new cache of compiled code."""
    times = {name: timed(*command) for name, command in commands.items()}
    with tempfile.TemporaryDirectory() as cache:
        for name in ("a first predict, with nothing compiled", "a later predict"):
            times[name] = timed("env", f"NUMBA_CACHE_DIR={cache}", HOPCAST, "predict", small)
    return times


def main() -> None:
    # As an install does, even where Python is told to write no bytecode.
    compileall.compile_dir(hopcast.__path__[0], quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        (small := Path(folder, "small.yaml")).write_text(SMALL_NETWORK)
        commands = {
            "import torch": (sys.executable, "-c", "import torch"),
            "hopcast --help": (HOPCAST, "--help"),
        }
        for flows, side in ((50, 4), (5000, 40)):
            write_network(path := Path(folder, f"{flows}.yaml"), flows, side)
            commands[f"{flows} flows"] = (HOPCAST, "predict", path, "--model", "hvnet")
        timed(*commands["50 flows"])  # warms numba's cache
        rounds = [timed_round(commands, small) for _ in range(ROUNDS)]
    for name in rounds[0]:
        wall_s, peak_mb = (statistics.median(each[name][part] for each in rounds) for part in (0, 1))
        ratio = statistics.median(each[name][0] / each["import torch"][0] for each in rounds)
        print(f"{name}: {wall_s:.2f} s, {ratio:.2f} times importing torch; {peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
