"""Do the loads of `hopcast plan` equal the ECMP loads that topohub publishes for SNDlib's networks?

    python benchmarks/against_topohub.py FOLDER

FOLDER is `data/sndlib` of the package topohub. Its loads are percentages of the busiest link's, to two
decimals, with each demand sent both ways.
"""

import json
import sys
import tempfile
from pathlib import Path

import yaml

from hopcast import api


def largest_difference(path: Path, folder: Path) -> float:
    graph = json.loads(path.read_text())
    links = [{"nodes": [str(edge["source"]), str(edge["target"])]} for edge in graph["edges"]]
    demands = [
        (*ends, rate)
        for source, row in graph["graph"]["demands"].items()
        for target, rate in row.items()
        for ends in ((source, target), (target, source))
        if rate and source != target
    ]
    flows = [
        {"name": f"d{i}", "from": a, "to": b, "rate": f"{rate} bit/s"}
        for i, (a, b, rate) in enumerate(demands)
    ]
    defaults = {"link": {"rate": "1 Tbit/s"}, "flow": {"packet_size": "1500 B", "split": True}}
    network = folder / "network.yaml"
    network.write_text(yaml.safe_dump({"defaults": defaults, "links": links, "flows": flows}))
    loads = api.plan(network).set_index(["source", "target"])["load"]
    loads *= 100 / loads.max()
    return max(
        abs(loads[str(edge[source]), str(edge[target])] - edge[key]["org"])
        for edge in graph["edges"]
        for source, target, key in (("source", "target", "ecmp_fwd"), ("target", "source", "ecmp_bwd"))
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        differences = {
            path.stem: largest_difference(path, Path(folder))
            for path in sorted(Path(sys.argv[1]).glob("*.json"))
        }
    worst = max(differences, key=differences.__getitem__)
    print(
        f"{len(differences)} networks; the largest difference is {differences[worst]:.4f} points, in {worst}"
    )


if __name__ == "__main__":
    main()
