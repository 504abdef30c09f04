"""CPU time and peak memory of `hopcast simulate` on a leaf-spine of 256 hosts at half load.

    python benchmarks/fabric_scale.py [--millions 1 10] [--control cubic] [--write]

Most transfers have 2 to 10 packets, and one in a thousand has 5 MB. Each size runs as a command of its own,
so the figures include its start-up. --write also writes every transfer to a Parquet file.
"""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from hopcast.formats.readers import read_cases

NETWORK = """
fabric:
  topology: leaf-spine
  leaves: 16
  spines: 8
  hosts_per_leaf: 16
  host_links: {rate: 25 Gbit/s, buffer: 1 MB}
  switch_links: {rate: 50 Gbit/s}
  switches: {shared_buffer: 12 MB}
defaults:
  link: {delay: 1 us, ecn: MARKS}
flows:
  - name: all
    senders: hosts
    receivers: hosts
    load: 50%
    packet_size: 1448 B
    traffic:
      model: transfers
      congestion_control: CONTROL
      sizes:
        - {size: 2 kB, share: 500}
        - {size: 6 kB, share: 400}
        - {size: 14 kB, share: 99}
        - {size: 5 MB, share: 1}
"""


def measured(network: Path, duration_s: float, writes: bool) -> tuple[pd.Series, float, float]:
    """Return the flow's row, the CPU time in s and the peak memory in GB."""
    table = network.with_suffix(".csv")
    program = str(Path(sys.executable).with_name("hopcast"))
    command = [program, "simulate", str(network), "--duration", f"{duration_s} s", "-o", str(table)]
    command += ["--transfers", str(network.with_suffix(".parquet"))] if writes else []
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(os.posix_spawn(program, command, os.environ, file_actions=quiet), 0)
    assert status == 0
    return pd.read_csv(table).iloc[0], usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, nargs="+", default=[1, 10])
    parser.add_argument("--control", default="dctcp")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        network = Path(folder, "fabric.yaml")
        marks = "65 kB" if options.control == "dctcp" else "none"
        network.write_text(NETWORK.replace("CONTROL", options.control).replace("MARKS", marks))
        per_s = next(read_cases(network)).network.transfers_per_s(0)
        measured(network, 1000 / per_s, options.write)  # compiles, or loads the cache
        for millions in options.millions:
            row, cpu_s, peak_gb = measured(network, 1e6 * millions / per_s, options.write)
            print(
                f"{row['transfers']:,.0f} transfers, {row['packets_sent']:,} segments: {cpu_s:.1f} CPU s, "
                f"{peak_gb:.2f} GB; p99 slowdown {row['slowdown_p99']:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
