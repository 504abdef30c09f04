"""Time and peak memory of reducing a generated file in raw HVNet's format, at two sizes."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

BLOCK_ROWS = 1_000_000
REDUCE = """
import pathlib, sys, time
from hopcast.data.raw_hvnet.reduce import reduce_packets
start = time.perf_counter()
packets = reduce_packets(sys.argv[1], "nw-0")["count"].sum()
peak_kb = int(pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
print(f"{packets:,} packets in {time.perf_counter() - start:.0f} s and {peak_kb / 1024:.0f} MB")
"""


def main() -> None:
    rng, ports = np.random.default_rng(0), pa.array([f"\\1{1 + flow:03d}" for flow in range(59)])
    with tempfile.TemporaryDirectory() as folder, Path(folder, "packets.csv").open("wb") as file:
        file.write(b"id,latency,prets,postts,srcport,dstport\n")
        for block in range(80):
            ids = block * BLOCK_ROWS + np.arange(BLOCK_ROWS)
            latency, port = (
                rng.lognormal(11, 1, BLOCK_ROWS).astype(np.int64),
                ports.take(rng.integers(59, size=BLOCK_ROWS)),
            )
            table = pa.table([ids, latency, ids * 750, ids * 750 + latency, port, port], list("abcdef"))
            csv.write_csv(table, file, csv.WriteOptions(include_header=False, quoting_style="none"))
            if block + 1 in (8, 80):
                file.flush()
                print(f"{file.tell() / 1e9:.1f} GB: ", end="", flush=True)
                subprocess.run([sys.executable, "-c", REDUCE, file.name], check=True)


if __name__ == "__main__":
    main()
