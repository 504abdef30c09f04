"""Gates and credit-based shapers against INET's, on the send times of an INET run.

    python benchmarks/inet_ports.py [--duration 0.5] [--random-lists 12] [--record]

INET's port is its `Ieee8021qTimeAwareShaper`, with a `PeriodicGate` for each class and an
`Ieee8021qCreditBasedShaper` for each shaped one. That shaper ignores every frame unless INET is built with
its feature PhysicalLayerWirelessCommon. `--record` writes a short run of each of `CASES` for the tests.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hopcast.base.arrays import Floats
from hopcast.config.installations import Omnet
from hopcast.config.simulate import OmnetSimulation
from hopcast.network.flow import Flow
from hopcast.network.gates import GateEntry
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Recording, Trace
from hopcast.simulate.engine.run import run
from hopcast.simulate.omnet.execute import Installation, applications
from hopcast.simulate.omnet.model_text import build_model
from hopcast.simulate.omnet.omnet_runs import check_installation

FIXTURES = Path(__file__).parent.parent / "tests" / "fixtures" / "omnet" / "ports"
RECORDED_S = 0.03
BACKLOG_S = 0.2
TOLERANCE_S = 1e-9
CLASSES = 3
# Each flow's class and payload in bytes. With two sizes in a class, a short frame can wait behind a long one.
FLOWS = ((0, 100), (0, 321), (1, 200), (1, 1000), (2, 477), (2, 1446))
NODES = "abc"


def port(entries: str = "", slopes_mbps: Sequence[float] = (), **keys: Any) -> Link:
    """Return a link from a to b. `entries` are lengths in µs and open classes, as in `100:0 50: 850:12`."""
    parts = (entry.split(":") for entry in entries.split())
    gates = tuple(GateEntry(float(us) / 1e6, tuple(map(int, classes))) for us, classes in parts)
    link = Link("a", "b", 1e8, scheduler="sp", queues=(Queue(),) * CLASSES, gates=gates)
    return replace(link, idle_slopes_bps=tuple(1e6 * slope for slope in slopes_mbps), **keys)


def along(name: str, class_rates_mbps: Sequence[float], *ports: Link) -> Network:
    """Return these ports in a row, and Poisson flows that cross them all."""
    nodes = tuple(NODES[: len(ports) + 1])
    links = tuple(replace(link, source=nodes[k], target=nodes[k + 1]) for k, link in enumerate(ports))
    flows = tuple(
        Flow(str(number), nodes, 1e6 * class_rates_mbps[group] / 2, 8 * size_bytes, traffic_class=group)
        for number, (group, size_bytes) in enumerate(FLOWS)
    )
    return Network(name, tuple(map(Node, nodes)), links, flows)


OVERLAPPING = "70:02 110:12 90:1 40: 130:012 60:2"
CASES = {
    network.name: network
    for network in (
        along("shapers", (8, 22, 30), port(slopes_mbps=(20, 35, 0))),
        along("separate-windows", (5, 14, 22), port("100:0 5: 300:1 400:2 45:0 150:")),
        along("overlapping-windows", (6, 18, 22), port(OVERLAPPING)),
        # The first three windows are exactly as long as their class's longer frame, with its preamble.
        along("exact-windows", (3, 6, 8), port("30:0 84.32:1 120:2 15.68:")),
        along("gates-and-shapers", (5, 12, 20), port(OVERLAPPING, (12, 20, 0))),
        along(
            "two-ports",
            (5, 12, 15),
            port(OVERLAPPING, (0, 20, 0), delay_s=3e-6),
            port("45:02 210:12 78:012", (13, 22, 0), rate_bps=1.3e8),
        ),
        # At equal rates, frames arrive at the very instant at which the next port gets free.
        along("equal-ports", (5, 12, 15), port(OVERLAPPING, (12, 20, 0)), port(OVERLAPPING, (12, 20, 0))),
        along("closures-within-a-gap", (5, 12, 15), port("130:012 0.5:2 130:012 0.3:", (12, 20, 0))),
    )
}
# Class 0 gets more than its slope, and all times are round. So some frames fit only to the picosecond.
BACKLOG = along("backlogged", (9, 17, 25), port(OVERLAPPING, (10, 20, 0)))


def random_case(seed: int) -> Network:
    """Return one port with 4 to 20 entries, each class filled to a third of its open time or its slope."""
    rng = np.random.default_rng(seed)
    masks = ("", "0", "1", "2", "01", "02", "12", "012")
    entries = [f"{rng.uniform(2, 150):.3f}:{rng.choice(masks)}" for _ in range(rng.integers(3, 20))]
    entries.insert(rng.integers(len(entries) + 1), "130:012")
    gates = port(" ".join(entries)).gates
    open_s = np.array([sum(e.duration_s for e in gates if k in e.open_queues) for k in range(CLASSES)])
    open_mbps = 100 * open_s / sum(entry.duration_s for entry in gates)
    slopes_mbps = open_mbps * rng.uniform(0.2, 0.33, CLASSES)
    is_shaped = rng.random(CLASSES) < 0.5
    return along(f"random-{seed}", 0.5 * slopes_mbps, port(" ".join(entries), slopes_mbps * is_shaped))


def _gate_keys(gates: Sequence[GateEntry], queue: int) -> Iterator[str]:
    """INET takes an even number of times, open and closed by turns, and the list's position at time 0."""
    turns = [
        (is_open, sum(entry.duration_ps for entry in entries))
        for is_open, entries in groupby(gates, lambda entry: queue in entry.open_queues)
    ]
    if len(turns) < 2:
        return
    durations_ps = [duration_ps for _, duration_ps in turns]
    offset_ps = durations_ps.pop() if len(turns) % 2 else 0
    durations_ps[0] += offset_ps
    yield f"initiallyOpen = {str(turns[0][0]).lower()}"
    yield f"offset = {offset_ps}ps"
    yield f"durations = [{', '.join(f'{duration_ps}ps' for duration_ps in durations_ps)}]"


def _port_keys(link: Link, credit_in_guard_band: bool) -> Iterator[str]:
    """INET counts its classes from the lowest, and takes the idle slope that holds while a gate is open."""
    filters = ", ".join(f'"class{queue}-*"' for queue in reversed(range(CLASSES)))
    yield 'typename = "Ieee8021qTimeAwareShaper"'
    yield f"numTrafficClasses = {CLASSES}"
    yield 'classifier.typename = "ContentBasedClassifier"'
    yield f"classifier.packetFilters = [{filters}]"
    for queue in range(CLASSES):
        index = CLASSES - 1 - queue
        yield from (f"transmissionGate[{index}].{key}" for key in _gate_keys(link.gates, queue))
        if slope_bps := link.real_idle_slope_bps(queue):
            shaper = f"transmissionSelectionAlgorithm[{index}]"
            yield f'{shaper}.typename = "Ieee8021qCreditBasedShaper"'
            yield f"{shaper}.idleSlope = {slope_bps}bps"
            yield f"{shaper}.accumulateCreditInGuardBand = {str(credit_in_guard_band).lower()}"


def in_inet(
    installation: Installation, network: Network, duration_s: float, credit_in_guard_band: bool = True
) -> pd.DataFrame:
    """Return a row for each packet: its `flow`, `sent_ps` and `latency_ps`."""
    plain = tuple(Link(link.source, link.target, link.rate_bps, link.delay_s) for link in network.links)
    model = build_model(replace(network, links=plain), OmnetSimulation(engine="omnet", duration_s=duration_s))
    # Gates tick for ever, so the run needs an end.
    keys = [f"sim-time-limit = {duration_s + 0.1}s"]
    keys += [f'*.n0.app[{number}].packetName = "class{group}"' for number, (group, _) in enumerate(FLOWS)]
    for number, link in enumerate(network.links):
        queue = f"*.n{number}.eth[{min(number, 1)}].macLayer.queue"
        keys += [f"{queue}.{key}" for key in _port_keys(link, credit_in_guard_band)]
    model = replace(model, ini=model.ini.replace("[General]\n", "\n".join(["[General]", *keys, ""])))
    tables = []
    with tempfile.TemporaryDirectory() as folder:
        model.write(folder)
        installation.opp_run(folder)
        for number, sink in enumerate(applications(model.ini, "UdpSink")):
            vector = installation.export(Path(folder), "run.vec", f'module =~ "{sink}"', "CSV-S")
            arrived_ps, latency_ps = np.rint(1e12 * pd.read_csv(vector).to_numpy().T).astype(np.int64)
            tables.append(
                pd.DataFrame({"flow": number, "sent_ps": arrived_ps - latency_ps, "latency_ps": latency_ps})
            )
    return pd.concat(tables).sort_values("sent_ps", ignore_index=True)


def differences_s(network: Network, packets: pd.DataFrame) -> Floats:
    """Return our latency less INET's. Each packet is replayed as a flow, so that the engine reports it."""
    flows = []
    for number, (flow_number, sent_ps, _) in enumerate(packets.itertuples(index=False)):
        flow = network.flows[flow_number]
        bits = flow.packet_size_bits
        once = Trace(Recording(np.array([1000.0]), np.array([bits])), sent_ps / 1e12)
        flows.append(replace(flow, name=str(number), rate_bps=bits / 1000, traffic=once))
    ours = run(replace(network, flows=tuple(flows)), packets["sent_ps"].max() / 1e12 + 1, 0)
    return ours.histograms.sums_s - packets["latency_ps"].to_numpy() / 1e12


def compared(network: Network, packets: pd.DataFrame) -> dict[str, float]:
    apart_s = np.abs(differences_s(network, packets))
    return {
        "packets": len(packets),
        "mean in INET (µs)": round(float(packets["latency_ps"].mean()) / 1e6, 1),
        "over 1 ns apart": int((apart_s > TOLERANCE_S).sum()),
        "largest difference (ps)": round(1e12 * apart_s.max()),
    }


def first_difference(network: Network, packets: pd.DataFrame) -> pd.DataFrame:
    """Return when the packets arrive in both, up to the first that differs by more than rounding."""
    in_inet_ps = packets["sent_ps"] + packets["latency_ps"]
    apart_ps = np.rint(1e12 * differences_s(network, packets)).astype(np.int64)
    arrivals = pd.DataFrame(
        {"flow": packets["flow"], "inet_ps": in_inet_ps, "ours_ps": in_inet_ps + apart_ps}
    )
    arrivals = arrivals.sort_values("ours_ps", ignore_index=True)
    differs = (arrivals["ours_ps"] - arrivals["inet_ps"]).abs() > 1e12 * TOLERANCE_S
    return arrivals.loc[: differs.idxmax()].tail(4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--duration", type=float, default=0.5, help="of each run, in seconds")
    parser.add_argument("--random-lists", type=int, default=12)
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    installation = check_installation(Omnet())
    if options.record:
        for name, network in CASES.items():
            in_inet(installation, network, RECORDED_S).to_csv(FIXTURES / f"{name}.csv", index=False)
        return
    networks = [*CASES.values(), *map(random_case, range(options.random_lists))]
    rows = {each.name: compared(each, in_inet(installation, each, options.duration)) for each in networks}
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.to_string())

    both = CASES["gates-and-shapers"]
    frozen = in_inet(installation, both, options.duration, credit_in_guard_band=False)
    print(f"{both.name}, if INET freezes the credit while a frame does not fit:", compared(both, frozen))
    packets = in_inet(installation, BACKLOG, BACKLOG_S)
    print(f"{BACKLOG.name}:", compared(BACKLOG, packets), first_difference(BACKLOG, packets), sep="\n")
    raise SystemExit(bool(table["over 1 ns apart"].any()))


if __name__ == "__main__":
    main()
