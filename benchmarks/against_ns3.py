"""TCP in the built-in engine against ns-3: a probe flow's latency, the goodput, and the CPU time.

    python benchmarks/against_ns3.py [--only cubic] [--record tests/fixtures/ns3.csv]

It compiles against_ns3.cc, and needs g++ and Debian's libns3-dev and libgsl-dev. The two programs take
each case in turn. The built-in engine simulates ten times as long, so speeds are for one simulated second.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from tcp_cases import CASES, PROBE_PAYLOAD_BYTES, Case, Figures

MODULES = ("applications", "core", "internet", "network", "point-to-point", "traffic-control")
LONGER = 10


def compiled(folder: Path) -> Path:
    program = folder / "against_ns3"
    source = Path(__file__).with_suffix(".cc")
    libraries = [f"-lns3-{module}" for module in MODULES]
    subprocess.run(["g++", "-std=c++17", "-O2", source, "-o", program, *libraries], check=True)
    return program


def described(case: Case) -> str:
    network = case.network()
    lines = [f"run {case.warm_up_s} {case.duration_s} {case.control}"]
    for link in network.links[::2]:
        buffer = f"{link.queues[0].buffer_packets} {int(link.scheduler == 'fq-codel')}"
        lines.append(f"link {link.source} {link.target} {link.rate_bps} {link.delay_s} {buffer}")
    probe, *transfers = network.flows
    lines += [f"tcp {flow.path[0]} {flow.path[-1]}" for flow in transfers]
    lines.append(f"probe {probe.path[0]} {probe.path[-1]} {probe.packets_per_s} {PROBE_PAYLOAD_BYTES}")
    return "\n".join(lines)


def in_ns3(program: Path, case: Case) -> tuple[Figures, float]:
    """With the CPU time for each simulated second."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([program], input=described(case), capture_output=True, text=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    goodput_bps, *latencies_s = map(float, done.stdout.split())
    figures = Figures(float(np.mean(latencies_s)), float(np.quantile(latencies_s, 0.99)), goodput_bps)
    return figures, (sum(after[:2]) - sum(before[:2])) / (case.warm_up_s + case.duration_s)


def built_in(case: Case) -> tuple[Figures, float]:
    start = time.process_time()
    figures = case.simulated(LONGER * case.duration_s)
    return figures, (time.process_time() - start) / (case.warm_up_s + LONGER * case.duration_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the cases whose name has this text")
    parser.add_argument("--record", type=Path, help="write ns-3's figures there, for the tests")
    options = parser.parse_args()
    CASES[0].simulated(1)  # compiles, or loads the cache
    rows = []
    print("ns-3's figure, and how far the built-in engine's is from it")
    with tempfile.TemporaryDirectory() as folder:
        program = compiled(Path(folder))
        for case in (case for case in CASES if options.only in case.name):
            theirs, their_cpu = in_ns3(program, case)
            ours, our_cpu = built_in(case)
            mean, p99, goodput = np.divide(ours, theirs) - 1
            print(
                f"{case.name:62} mean {1e3 * theirs.mean_s:6.2f} ms {mean:+6.1%}, "
                f"p99 {1e3 * theirs.p99_s:6.2f} ms {p99:+6.1%}, "
                f"goodput {theirs.goodput_bps / 1e6:6.2f} Mbit/s {goodput:+5.1%}, "
                f"{their_cpu / our_cpu:.0f} times as fast",
                flush=True,
            )
            rows.append({"case": case.name, **theirs._asdict()})
    if options.record:
        pd.DataFrame(rows).to_csv(options.record, index=False, float_format="%.6g")


if __name__ == "__main__":
    main()
