"""The p99 slowdown of DCTCP transfers, against the 19 runs of ns-3 that m3 (SIGCOMM 2024) publishes.

    python benchmarks/against_m3.py

It downloads the runs into results/downloads/m3, or copies them from HOPCAST_MIRROR.
flowSim is m3's fluid model.

Three hosts share one switch. The runs are from HPCC's fork of ns-3, whose DCTCP sets a rate and paces its
packets. Ours is the RFC's, so `M3Run.network` describes the hosts with links and queues. Nothing is fitted.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from listed_transfers import completions_s

from hopcast.base.arrays import Floats, Ints
from hopcast.config.downloads import Data
from hopcast.datasets.downloads.download import download
from hopcast.datasets.downloads.public_files import M3
from hopcast.network.flow import Flow
from hopcast.network.framing import ACKNOWLEDGEMENT_BITS
from hopcast.network.link import Link, Marking, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import TransferList, Transfers

PAYLOAD_BYTES = 1000
HEADER_BYTES = 48
PACKET_BITS = 8 * (PAYLOAD_BYTES + HEADER_BYTES)
RATE_BPS = 10e9
HOST_1_BPS = 10e12
DELAY_S = 1e-6


def _link(source: str, target: str, rate_bps: float, delay_s: float = DELAY_S, **port: object) -> Link:
    return Link(source, target, rate_bps, delay_s, "none", **port)


@dataclass(frozen=True)
class M3Run:
    """Each array has an entry for each transfer."""

    name: str
    window_bits: int
    threshold_bits: int
    starts_s: Floats
    wire_bits: Ints
    """With the headers."""
    ends: Ints
    """[transfers, 2]: the numbers of the sender and the receiver."""
    ideal_s: Floats
    ns3_s: Floats
    """Until the last byte arrives."""
    flowsim_s: Floats
    """Only the time that sending takes."""

    @classmethod
    def read(cls, folder: Path) -> "M3Run":
        settings = (folder / "param_topo-pl-3_s0.txt").read_text().splitlines()[1].split()
        _, _, window_bytes, _, _, threshold_kb, *_ = settings
        starts_ns = np.load(folder / "fat.npy")
        payload_bytes = np.load(folder / "fsize.npy")
        packets = np.ceil(payload_bytes / PAYLOAD_BYTES).astype(np.int64)
        return cls(
            name=folder.name.split("_")[0],
            window_bits=8 * int(window_bytes),
            threshold_bits=8000 * int(threshold_kb),
            starts_s=(starts_ns - starts_ns[0]) / 1e9,
            wire_bits=8 * (payload_bytes + HEADER_BYTES * packets),
            ends=np.load(folder / "fsd.npy"),
            ideal_s=np.load(folder / "fct_i_topo-pl-3_s0.npy") / 1e9,
            ns3_s=np.load(folder / "fct_topo-pl-3_s0.npy") / 1e9,
            flowsim_s=np.load(folder / "fct_flowsim.npy") / 1e9,
        )

    def network(self) -> Network:
        """Each transfer is a flow, and nothing is dropped.

        Host 0 serves its transfers in turn, so each has a class of its own. Host 1 only paces them, so each
        has a link of its own, which is shorter by the time that its first packet takes.
        """
        from_host_0 = int((self.ends[:, 0] == 0).sum())
        in_turn = {"queues": (Queue(),) * from_host_0, "quantum_bits": from_host_0 * PACKET_BITS}
        links = [
            _link("h0", "switch", RATE_BPS, scheduler="drr", **in_turn),
            _link("switch", "h0", RATE_BPS),
            _link("h1", "switch", HOST_1_BPS),
            _link("switch", "h1", HOST_1_BPS),
            _link("h2", "switch", RATE_BPS),
            _link("switch", "h2", RATE_BPS, ecn=Marking(self.threshold_bits, self.threshold_bits)),
        ]
        classes = iter(range(from_host_0))
        flows = []
        for number, (sender, receiver) in enumerate(self.ends):
            if sender == 0:
                source = "h0"
                traffic_class = next(classes)
            else:
                source = f"pacer{number}"
                traffic_class = 0
                first_packet_s = min(self.wire_bits[number], PACKET_BITS) / RATE_BPS
                links.append(_link(source, "switch", RATE_BPS, DELAY_S - first_packet_s))
                links.append(_link("switch", source, HOST_1_BPS))
            transfer = Transfers(
                listed=TransferList(self.starts_s[[number]], self.wire_bits[[number]]),
                congestion_control="dctcp",
                initial_window_bits=self.window_bits,
                max_window_bits=self.window_bits,
            )
            path = (source, "switch", f"h{receiver}")
            flows.append(Flow(f"t{number}", path, 0, PACKET_BITS, transfer, traffic_class=traffic_class))
        nodes = tuple(map(Node, dict.fromkeys(link.source for link in links)))
        return Network(self.name, nodes, tuple(links), tuple(flows))

    def p99_slowdown(self, times_s: Floats) -> float:
        """As in m3's files, a time below the ideal is raised to it."""
        return float(np.quantile(np.maximum(times_s / self.ideal_s, 1), 0.99))

    def built_in_s(self) -> Floats:
        """Without the last acknowledgement's way back, on which it meets no data."""
        sending_s = ACKNOWLEDGEMENT_BITS / np.where(self.ends == 1, HOST_1_BPS, RATE_BPS)
        return completions_s(self.network()) - (DELAY_S + sending_s).sum(axis=1)

    def compared(self) -> dict[str, float]:
        """Return ns-3's p99 slowdown, and the relative errors. flowSim gets the ideal's fixed delays."""
        ns3 = self.p99_slowdown(self.ns3_s)
        fixed_s = self.ideal_s - self.wire_bits / RATE_BPS
        return {
            "ns-3": ns3,
            "built-in": self.p99_slowdown(self.built_in_s()) / ns3 - 1,
            "flowSim": self.p99_slowdown(self.flowsim_s + fixed_s) / ns3 - 1,
        }


def comparison(folder: Path) -> pd.DataFrame:
    """Return a row for each run. The runs are fetched into the folder, unless it has them all."""
    if not all((folder / path).is_file() for path in M3.sha256):
        download(M3, folder, Data())
    runs = map(M3Run.read, sorted({(folder / path).parent for path in M3.sha256}))
    return pd.DataFrame.from_dict({run.name: run.compared() for run in runs}, orient="index")


def main() -> None:
    table = comparison(Path(M3.folder))
    print("ns-3's p99 slowdown, and how far the others are from it")
    signed = "{:+.1%}".format
    print(table.to_string(formatters={"ns-3": "{:.2f}".format, "built-in": signed, "flowSim": signed}))
    for name, errors in table.drop(columns="ns-3").abs().items():
        print(f"{name}: mean {errors.mean():.1%}, median {errors.median():.1%}, worst {errors.max():.1%}")


if __name__ == "__main__":
    main()
