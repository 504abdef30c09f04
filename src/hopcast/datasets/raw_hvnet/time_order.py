"""Packets in the order of sending, sorted on disk so that memory does not grow with their number."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

PACKET = np.dtype([("sent_ns", "i8"), ("latency_ns", "i8"), ("flow", "i2")])
PACKETS_IN_MEMORY = 1_000_000

Packets = NDArray[np.void]


def _sorted(parts: list[Packets]) -> Packets:
    packets = np.concatenate(parts)
    return packets.take(packets["sent_ns"].argsort())


def _sorted_runs(blocks: Iterable[Packets]) -> Iterator[Packets]:
    held: list[Packets] = []
    for block in blocks:
        held.append(block)
        if sum(map(len, held)) >= PACKETS_IN_MEMORY:
            yield _sorted(held)
            held = []
    if held:
        yield _sorted(held)


class _Run:
    """Sorted packets, written to the end of a file and read back piece by piece."""

    def __init__(self, packets: Packets, file: BinaryIO) -> None:
        self._file = file
        self._position = file.tell()
        self._unread = len(packets)
        self._held = np.empty(0, PACKET)
        file.write(packets.view(np.uint8).data)

    @property
    def has_packets(self) -> bool:
        return self._unread + len(self._held) > 0

    def read_ahead(self, count: int) -> int:
        """Hold the next `count` packets. Returns the time of the last one."""
        if (wanted := min(count - len(self._held), self._unread)) > 0:
            self._file.seek(self._position)
            more = np.frombuffer(self._file.read(wanted * PACKET.itemsize), PACKET)
            self._held = np.concatenate([self._held, more])
            self._position += more.nbytes
            self._unread -= wanted
        return int(self._held["sent_ns"][-1])

    def take_until(self, last_ns: int) -> Packets:
        taken, self._held = np.split(self._held, [self._held["sent_ns"].searchsorted(last_ns, "right")])
        return taken


def in_time_order(blocks: Iterable[Packets], folder: Path) -> Iterator[Packets]:
    """The same packets in other blocks, earliest first. Meanwhile they take 18 B each in `folder`."""
    with tempfile.TemporaryFile(dir=folder) as file:
        runs = [_Run(packets, file) for packets in _sorted_runs(blocks) if len(packets)]
        while runs:
            share = max(1, PACKETS_IN_MEMORY // len(runs))
            # No packet that is still on disk is earlier than this.
            known_until_ns = min(run.read_ahead(share) for run in runs)
            yield _sorted([run.take_until(known_until_ns) for run in runs])
            runs = [run for run in runs if run.has_packets]
