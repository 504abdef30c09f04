"""The credit-based shaper against INET's `Ieee8021qCreditBasedShaper`, on the send times of an INET run.

    python benchmarks/inet_shaper.py [--duration 2] [--record]

One port of 100 Mbit/s has two shaped classes above an unshaped one. INET's shaper ignores every frame unless
INET is built with its feature PhysicalLayerWirelessCommon. `--record` writes the packets for the tests.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hopcast.config.installations import Omnet
from hopcast.config.simulate import OmnetSimulation
from hopcast.network.flow import Flow
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Recording, Trace
from hopcast.simulate.engine.run import run
from hopcast.simulate.omnet.execute import applications
from hopcast.simulate.omnet.model_text import build_model
from hopcast.simulate.omnet.omnet_runs import check_installation

FIXTURE = Path(__file__).parent.parent / "tests" / "fixtures" / "omnet" / "shaper.csv"
# By class, from the highest.
SIZES_BYTES = (200, 1000, 1400)
RATES_BPS = (1e7, 2.5e7, 3e7)
IDLE_SLOPES_BPS = (2e7, 3.5e7, 0.0)
FIFO = Network(
    "shaper",
    (Node("a"), Node("b")),
    (Link("a", "b", 1e8),),
    tuple(Flow(str(k), ("a", "b"), RATES_BPS[k], 8 * SIZES_BYTES[k], traffic_class=k) for k in range(3)),
)
# INET counts its classes from the lowest. A source's packets carry its name.
SHAPERS = f"""
*.n0.app[*].packetName = "class" + string(index)
*.n0.eth[0].macLayer.queue.typename = "Ieee8021qTimeAwareShaper"
*.n0.eth[0].macLayer.queue.numTrafficClasses = 3
*.n0.eth[0].macLayer.queue.classifier.typename = "ContentBasedClassifier"
*.n0.eth[0].macLayer.queue.classifier.packetFilters = ["class2-*", "class1-*", "class0-*"]
*.n0.eth[0].macLayer.queue.transmissionSelectionAlgorithm[1..2].typename = "Ieee8021qCreditBasedShaper"
*.n0.eth[0].macLayer.queue.transmissionSelectionAlgorithm[2].idleSlope = {IDLE_SLOPES_BPS[0]}bps
*.n0.eth[0].macLayer.queue.transmissionSelectionAlgorithm[1].idleSlope = {IDLE_SLOPES_BPS[1]}bps
"""


def in_inet(duration_s: float) -> pd.DataFrame:
    """A row for each packet: its `class`, `sent_ps` and `latency_ps`."""
    installation = check_installation(Omnet())
    model = build_model(FIFO, OmnetSimulation(engine="omnet", duration_s=duration_s))
    model = replace(model, ini=model.ini.replace("[General]\n", f"[General]{SHAPERS}"))
    tables = []
    with tempfile.TemporaryDirectory() as folder:
        model.write(folder)
        installation.opp_run(folder)
        for number, sink in enumerate(applications(model.ini, "UdpSink")):
            vector = installation.export(Path(folder), "run.vec", f'module =~ "{sink}"', "CSV-S")
            arrived_ps, latency_ps = np.rint(1e12 * pd.read_csv(vector).to_numpy(np.float64).T).astype(
                np.int64
            )
            tables.append(
                pd.DataFrame({"class": number, "sent_ps": arrived_ps - latency_ps, "latency_ps": latency_ps})
            )
    return pd.concat(tables, ignore_index=True)


def largest_difference_s(packets: pd.DataFrame) -> float:
    """Over all packets. Each is replayed as a flow of its own, so that the engine reports its latency."""
    flows = []
    for number, (group, sent_ps, _) in enumerate(packets.itertuples(index=False)):
        bits = 8 * SIZES_BYTES[group]
        once = Trace(Recording(np.array([1000.0]), np.array([bits])), sent_ps / 1e12)
        flows.append(Flow(str(number), ("a", "b"), bits / 1000, bits, once, traffic_class=group))
    port = replace(FIFO.links[0], scheduler="sp", queues=(Queue(),) * 3, idle_slopes_bps=IDLE_SLOPES_BPS)
    ours = run(replace(FIFO, links=(port,), flows=tuple(flows)), packets["sent_ps"].max() / 1e12 + 1, 0)
    return float(np.abs(ours.histograms.sums_s - packets["latency_ps"] / 1e12).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--duration", type=float, default=2.0, help="in seconds")
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    packets = in_inet(options.duration)
    if options.record:
        packets.to_csv(FIXTURE, index=False)
    print(
        (packets.groupby("class")["latency_ps"].agg(["mean", "max"]) / 1e6)
        .round(1)
        .add_suffix(" in INET (µs)")
    )
    print(f"largest difference over {len(packets):,} packets: {1e12 * largest_difference_s(packets):.0f} ps")


if __name__ == "__main__":
    main()
