"""Fetching one network's packets with rsync, and keeping only their reduction."""

import os
import re
import shutil
from pathlib import Path

import pandas as pd
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from hopcast.config.root import Data
from hopcast.data.raw_hvnet.reduce import reduce_packets
from hopcast.errors import HopcastError
from hopcast.histogram_table import HISTOGRAMS
from hopcast.logs import log
from hopcast.programs import run_program

SOURCE = "hardware (HVNet, per-packet archive)"
MIRROR_NAME = "hvnet"
# The archive is public. Its published password is the number of its record.
PUBLIC_PASSWORD = "m1638129"
REPEATS = (1, 2, 3)
FAILED_BELOW_BYTES = 1000


def _rsync(settings: Data, *arguments: str) -> str:
    timeouts = [f"--timeout={max(1, round(settings.timeout_s))}"]
    if not settings.mirror_folder:
        timeouts.append(timeouts[0].replace("timeout", "contimeout"))
    attempts = Retrying(
        retry=retry_if_exception_type(HopcastError),
        stop=stop_after_attempt(1 if settings.mirror_folder else settings.attempts),
        wait=wait_exponential(multiplier=0.5, max=30),
        reraise=True,
    )
    environment = os.environ | {"RSYNC_PASSWORD": PUBLIC_PASSWORD, "LC_ALL": "C"}
    try:
        return attempts(
            run_program,
            ["rsync", "--no-motd", "--copy-links", *timeouts, *arguments],
            None,
            None,
            environment,
        )
    except HopcastError as error:
        raise HopcastError(
            f"cannot download the raw HVNet data: {error}. Connect to the network, or set HOPCAST_MIRROR (or "
            f"data.mirror in the config) to a folder that holds {MIRROR_NAME}/data/. A new run resumes."
        ) from None


def first_good_repeat(network: str, settings: Data) -> str | None:
    """The address of the first repeat that did not fail."""
    mirror = settings.mirror_folder
    archive = str(mirror.resolve() / MIRROR_NAME) if mirror else settings.hvnet_archive.rstrip("/")
    folder = f"{archive}/data/{int(network.removeprefix('nw-')):02d}"
    listing = _rsync(settings, "--list-only", "--recursive", "--no-human-readable", f"{folder}/")
    sizes = {
        name: int(size) for size, name in re.findall(r"^-\S+ +(\d+) \S+ \S+ (.+)$", listing, re.MULTILINE)
    }
    names = (f"raw_data/latencies-pre-repeat{repeat}.pcap.latency-flows.csv" for repeat in REPEATS)
    return next((f"{folder}/{name}" for name in names if sizes.get(name, 0) >= FAILED_BELOW_BYTES), None)


def fetch_and_reduce(network: str, settings: Data, path: Path) -> None:
    """Write the network's histograms table, empty if every repeat failed. One that exists is kept."""
    if path.is_file():
        log.info("%d flows are reduced already", len(HISTOGRAMS.read(path)))
        path.touch()
        return
    if (address := first_good_repeat(network, settings)) is None:
        HISTOGRAMS.write(pd.DataFrame(), path, source=SOURCE)
        return
    # The folder is no output of the job, so a part that has arrived outlives a failure.
    packets = path.resolve().with_suffix("") / address.rpartition("/")[2]
    packets.parent.mkdir(parents=True, exist_ok=True)
    _rsync(settings, "--inplace", "--append-verify", "--chmod=u+rw", address, str(packets))
    try:
        rows = reduce_packets(packets, network)
    except HopcastError as error:
        raise HopcastError(f"{error}. Delete it to download it again.") from None
    HISTOGRAMS.write(rows, path, source=SOURCE, file=packets.name)
    if not settings.keep_raw:
        shutil.rmtree(packets.parent)
