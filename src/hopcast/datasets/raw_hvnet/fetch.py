"""Fetching one network's packets, and keeping only their reduction."""

import os
import shutil
from pathlib import Path

import pandas as pd

from hopcast.base.errors import HopcastError
from hopcast.base.files import atomic
from hopcast.base.logs import log
from hopcast.config.downloads import Data
from hopcast.datasets.raw_hvnet import rsync
from hopcast.datasets.raw_hvnet.reduce import has_sound_gaps, reduce_packets
from hopcast.tables.histogram_table import HISTOGRAMS

SOURCE = "hardware (HVNet, per-packet archive)"
REPEATS = (1, 2, 3)
FAILED_BELOW_BYTES = 1000


def _address(network: str, settings: Data) -> str:
    """The network's folder in the mirror, or else in the archive."""
    mirror = settings.mirror_folder
    archive = str(mirror.resolve() / rsync.MIRROR_NAME) if mirror else settings.hvnet_archive.rstrip("/")
    return f"{archive}/data/{int(network.removeprefix('nw-')):02d}"


def _packets_folder(path: Path) -> Path:
    """Where the packets behind a reduced file lie. It is no output of the job, so it outlives a failure."""
    return path.resolve().with_suffix("")


def first_good_repeat(sizes: dict[str, int]) -> str | None:
    """The path of the first repeat that did not fail."""
    names = (f"raw_data/latencies-pre-repeat{repeat}.pcap.latency-flows.csv" for repeat in REPEATS)
    return next((name for name in names if sizes.get(name, 0) >= FAILED_BELOW_BYTES), None)


def _store(rows: pd.DataFrame, path: Path, packets: Path) -> None:
    """Write a reduction so that it can stand for its packets: it opens again, and outlives a power cut."""
    with atomic(path) as partial:
        HISTOGRAMS.write(rows, partial, source=SOURCE, file=packets.name)
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        HISTOGRAMS.read(partial)


def _reduce_again(network: str, stored: pd.DataFrame, settings: Data, path: Path) -> None:
    """Replace a reduction with unsound gaps, if its packets were kept or are in the mirror."""
    copies = [_packets_folder(path) / stored.attrs["file"]]
    if settings.mirror_folder:
        copies.append(Path(_address(network, settings), "raw_data", stored.attrs["file"]))
    for packets in filter(Path.is_file, copies):
        try:
            rows = reduce_packets(packets, network, path.parent)
        except HopcastError as error:
            log.warning("%s", error)
            continue
        if rows["count"].tolist() == stored["count"].tolist():
            _store(rows, path, packets)
            return
        log.warning("%s has other packets than %s was made from", packets, path)
    log.warning("the gaps in %s are unsound and will not be used; its packets are not downloaded again", path)


def fetch_and_reduce(network: str, settings: Data, path: Path) -> None:
    """Write the network's histograms table, empty if every repeat failed. None is downloaded twice."""
    if path.is_file():
        stored = HISTOGRAMS.read(path)
        log.info("%d flows are reduced already", len(stored))
        if len(stored) and not has_sound_gaps(stored):
            _reduce_again(network, stored, settings, path)
        path.touch()
        return
    address = _address(network, settings)
    sizes = rsync.file_sizes(address, settings)
    if (repeat := first_good_repeat(sizes)) is None:
        HISTOGRAMS.write(pd.DataFrame(), path, source=SOURCE)
        return
    packets = _packets_folder(path) / Path(repeat).name
    packets.parent.mkdir(parents=True, exist_ok=True)
    rsync.copy(f"{address}/{repeat}", packets, settings)
    if (size := packets.stat().st_size) != sizes[repeat]:
        raise HopcastError(f"{packets} has {size} of {sizes[repeat]} bytes. A new run resumes.")
    try:
        rows = reduce_packets(packets, network)
    except HopcastError as error:
        raise HopcastError(f"{error}. Delete it to download it again.") from None
    _store(rows, path, packets)
    if not settings.keep_raw:
        shutil.rmtree(packets.parent)
