"""TCP in the built-in engine against ns-3. The two programs take each case in turn.

    python benchmarks/against_ns3.py [--only cubic] [--record tests/fixtures/ns3.csv]
    python benchmarks/against_ns3.py --transfers [--own-recovery] [--record tests/fixtures/ns3_transfers.csv]

The first compares bulk flows: a probe flow's latency, the goodput, and the CPU time. The built-in engine
simulates ten times as long, so speeds are for one simulated second.

The second gives both programs the same finite transfers, and compares their completion times. Its speeds
count the simulation alone, and in brackets also the building and preparing of hopcast's network.

It compiles C++, and needs g++ and Debian's libns3-dev and libgsl-dev.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from listed_transfers import completions_s
from tcp_cases import CASES, PROBE_PAYLOAD_BYTES, Case, Figures
from transfer_cases import TRANSFER_CASES, Completion, TransferCase, without_headers

from hopcast.network.model import Network
from hopcast.simulate.engine.run import Prepared, run

MODULES = ("applications", "core", "internet", "network", "point-to-point", "traffic-control")
LONGER = 10


def compiled(name: str, folder: Path) -> Path:
    program = folder / name
    source = Path(__file__).with_name(f"{name}.cc")
    libraries = [f"-lns3-{module}" for module in MODULES]
    flags = ["-std=c++17", "-O2", "-fno-access-control"]
    subprocess.run(["g++", *flags, source, "-o", program, *libraries], check=True)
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
    run(case.network(), 0.01, seed=0)  # compiles, or loads the cache
    start = time.process_time()
    figures = case.simulated(LONGER * case.duration_s)
    return figures, (time.process_time() - start) / (case.warm_up_s + LONGER * case.duration_s)


def compare_bulk(program: Path, cases: list[Case]) -> list[Figures]:
    """Print a line for each case, and return ns-3's figures."""
    figures = []
    for case in cases:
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
        figures.append(theirs)
    return figures


def described_transfers(case: TransferCase, network: Network, own_recovery: bool) -> str:
    numbers = {node.name: number for number, node in enumerate(network.nodes)}
    lines = [f"tcp {case.control} {case.min_rto_s} {int(own_recovery)}"]
    for link in network.links[::2]:
        port = f"{link.queues[0].buffer_packets} {link.ecn.high if link.ecn else 0}"
        lines.append(
            f"link {numbers[link.source]} {numbers[link.target]} {link.rate_bps} {link.delay_s} {port}"
        )
    for flow in network.flows:
        path = " ".join(str(numbers[node]) for node in flow.path)
        listed = flow.transfers.listed
        for start_s, size in zip(listed.times_s, without_headers(listed.bits), strict=True):
            lines.append(f"transfer {start_s} {size} {len(flow.path)} {path}")
    return "\n".join(lines)


def compare_transfers(program: Path, cases: list[TransferCase], own_recovery: bool) -> list[Completion]:
    """Print a line for each case and a summary, and return ns-3's figures."""
    completions_s(cases[0].network())  # compiles, or loads the cache
    figures = []
    errors = []
    for case in cases:
        start = time.process_time()
        network = case.network()
        prepared = Prepared.of(network)
        ready = time.process_time()
        ours = Completion.of(completions_s(network, prepared))
        end = time.process_time()
        lines = described_transfers(case, network, own_recovery)
        output = subprocess.run([program], input=lines, stdout=subprocess.PIPE, text=True, check=True).stdout
        their_cpu, *times_s = map(float, output.split())
        theirs = Completion.of(np.array(times_s))
        mean, p99 = np.divide(ours, theirs) - 1
        print(
            f"{case.name:68} mean {1e3 * theirs.mean_s:7.3f} ms {mean:+6.1%}, "
            f"p99 {1e3 * theirs.p99_s:7.3f} ms {p99:+6.1%}, {their_cpu:4.1f} CPU s, "
            f"{their_cpu / (end - ready):.0f} ({their_cpu / (end - start):.0f}) times as fast",
            flush=True,
        )
        figures.append(theirs)
        errors.append((mean, p99))
    for name, each in zip(("mean", "p99"), np.abs(errors).T, strict=True):
        print(f"the {name} is off by {np.median(each):.1%} in the median case, and {each.max():.1%} at worst")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transfers", action="store_true", help="finite transfers, and not bulk flows")
    parser.add_argument(
        "--own-recovery", action="store_true", help="with those, ns-3 keeps its loss recovery"
    )
    parser.add_argument("--only", default="", help="the cases whose name has this text")
    parser.add_argument("--record", type=Path, help="write ns-3's figures there, for the tests")
    options = parser.parse_args()
    if options.own_recovery and not options.transfers:
        parser.error("--own-recovery needs --transfers")
    cases = [case for case in (TRANSFER_CASES if options.transfers else CASES) if options.only in case.name]
    if not cases:
        parser.error(f"no case has {options.only!r} in its name")
    print("ns-3's figure, and how far the built-in engine's is from it")
    with tempfile.TemporaryDirectory() as folder:
        if options.transfers:
            figures = compare_transfers(compiled("ns3_transfers", Path(folder)), cases, options.own_recovery)
        else:
            figures = compare_bulk(compiled("against_ns3", Path(folder)), cases)
    if options.record:
        table = pd.DataFrame(figures, index=[case.name for case in cases])
        table.to_csv(options.record, index_label="case", float_format="%.6g")


if __name__ == "__main__":
    main()
