"""A loopback rsync daemon that serves generated files in the format of HVNet's per-packet archive."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from hopcast.datasets.raw_hvnet.fetch import SOURCE
from hopcast.datasets.raw_hvnet.reduce import reduce_packets
from hopcast.tables.histogram_table import HISTOGRAMS

needs_rsync = pytest.mark.skipif(not shutil.which("rsync"), reason="needs rsync")


def packet_rows(mean_gaps_s, packets=3000, shape=1.2, seed=0):
    """Flow k has gamma gaps with the k-th mean. As in the archive, the highest latency comes first."""
    rng, parts = np.random.default_rng(seed), []
    for flow, gap_s in enumerate(mean_gaps_s):
        sent_ns = 1_600_000_000 * 10**9 + rng.gamma(shape, gap_s * 1e9 / shape, packets).cumsum().astype(
            np.int64
        )
        latency = rng.lognormal(11 + flow % 3, 0.4, packets).astype(np.int64)
        columns = {"latency": latency, "prets": sent_ns, "postts": sent_ns + latency}
        parts.append(pd.DataFrame(columns).assign(srcport="\\1000", dstport=f"\\1{flow + 1:03d}"))
    as_sent = pd.concat(parts).sort_values("prets", kind="stable").reset_index(drop=True).rename_axis("id")
    return as_sent.sort_values("latency", ascending=False, kind="stable")


def store_as_release_0_2(rows, path):
    """Write the reduced file of hopcast 0.2, which took the positive gaps between a flow's rows."""
    rows.to_csv(packets := path.with_suffix(".csv"))
    flows = reduce_packets(packets, path.stem)
    packets.unlink()
    gaps_s = [np.diff(sent_ns) / 1e9 for _, sent_ns in rows.groupby("dstport")["prets"]]
    flows["sampled_gaps_s"] = [gaps[gaps > 0][:10_000] for gaps in gaps_s]
    flows.attrs = {}
    HISTOGRAMS.write(flows, path, source=SOURCE, file="latencies-pre-repeat2.pcap.latency-flows.csv")


def repeat_path(archive, network, repeat):
    path = archive / f"data/{network:02d}/raw_data/latencies-pre-repeat{repeat}.pcap.latency-flows.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@contextmanager
def rsync_daemon(archive, state):
    """Yields its address. state/rsync.log lists each transfer with the bytes that it sent."""
    (state / "secrets").write_text("m1638129:m1638129\n")
    (state / "secrets").chmod(0o600)
    owner = "uid = 0\ngid = 0\n" if os.geteuid() == 0 else ""
    (state / "rsyncd.conf").write_text(
        f"use chroot = no\n{owner}reverse lookup = no\nlog file = {state}/rsync.log\n"
        "transfer logging = yes\nlog format = SENT %b %f\n"
        f"[m1638129]\npath = {archive}\nauth users = m1638129\nsecrets file = {state}/secrets\n"
    )
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = [
        "--daemon",
        "--no-detach",
        "--address=127.0.0.1",
        f"--port={port}",
        f"--config={state}/rsyncd.conf",
    ]
    with subprocess.Popen(["rsync", *options], stdin=subprocess.DEVNULL) as daemon:
        try:
            for _ in range(200):
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.02)
            yield f"rsync://m1638129@127.0.0.1:{port}/m1638129"
        finally:
            daemon.terminate()
