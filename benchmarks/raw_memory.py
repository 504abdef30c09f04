"""Time and peak memory of reducing a generated file in raw HVNet's format, at two sizes.

As in the archive, the highest latency comes first, so the send times are in no order.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

BLOCK_ROWS = 1_000_000
GAP_NS = 750
REDUCE = """
import pathlib, sys, time
from hopcast.datasets.raw_hvnet.reduce import reduce_packets
start = time.process_time()
flows = reduce_packets(sys.argv[1], "nw-0")
cpu_s = time.process_time() - start
peak_kb = int(pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
gap_us = flows["sampled_gaps_s"][0].mean() * 1e6
print(f"{flows['count'].sum():,} packets in {cpu_s:.0f} CPU s and {peak_kb / 1024:.0f} MB; ", end="")
print(f"the first flow's mean gap is {gap_us:.2f} us, ", end="")
"""


def write_packets(path: Path, rows: int, flows: int) -> None:
    rng = np.random.default_rng(0)
    ports = pa.array([f"\\1{1 + flow:03d}" for flow in range(flows)])
    latencies_ns = np.sort(rng.lognormal(11, 1, rows).astype(np.int64))[::-1]
    with path.open("wb") as file:
        file.write(b"id,latency,prets,postts,srcport,dstport\n")
        blocks = rows // BLOCK_ROWS
        for ids, latency_ns in zip(
            np.split(rng.permutation(rows), blocks), np.split(latencies_ns, blocks), strict=True
        ):
            port = ports.take(rng.integers(flows, size=BLOCK_ROWS))
            sent_ns = ids * GAP_NS
            table = pa.table([ids, latency_ns, sent_ns, sent_ns + latency_ns, port, port], list("abcdef"))
            csv.write_csv(table, file, csv.WriteOptions(include_header=False, quoting_style="none"))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "packets.csv")
        for rows, flows in ((8_000_000, 59), (80_000_000, 59), (80_000_000, 1)):
            write_packets(path, rows, flows)
            print(f"{path.stat().st_size / 1e9:.1f} GB, {flows} flows: ", end="", flush=True)
            subprocess.run([sys.executable, "-c", REDUCE, path], check=True)
            print(f"for a true {flows * GAP_NS / 1000:.2f} us")


if __name__ == "__main__":
    main()
