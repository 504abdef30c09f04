"""The transfers of one run: it starts them window by window, and counts those that end."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Flags, Ints
from hopcast.network.model import Network
from hopcast.simulate.completions import Bands, Completions
from hopcast.simulate.engine.layout import Layout, Records
from hopcast.simulate.engine.transfer_events import TransferEvents
from hopcast.simulate.traffic.transfer_starts import StartTables, TransferStarts

TransferSink = Callable[[Records, bool], object]
"""It gets the counted transfers in batches, as `ENDED` records, and whether those have finished."""


@dataclass(frozen=True)
class PreparedTransfers:
    starts: StartTables
    bands: Bands
    flows: list[int]
    are_all_listed: bool

    @classmethod
    def of(cls, network: Network, layout: Layout) -> "PreparedTransfers":
        return cls(
            StartTables.of(network, layout.first_hops, len(layout.hops)),
            Bands.of(network),
            list(network.transfer_flows),
            all(flow.transfers.listed for flow in network.flows if flow.transfers),
        )


class TransferRun:
    def __init__(
        self,
        prepared: PreparedTransfers,
        events: TransferEvents,
        starts: TransferStarts,
        counted_ps: tuple[int, int],
        sink: TransferSink | None,
    ) -> None:
        """It counts the transfers that start between the two times of `counted_ps`."""
        self.completions = Completions(prepared.bands, warm_up_ps=counted_ps[0])
        self.under_way = 0
        """Of the counted transfers."""
        self.are_times_exact = True
        """If not, a transfer that finishes counts as unfinished, since its time is only a lower limit."""
        self.starts = starts
        self._events = events
        self._counted_ps = counted_ps
        self._sink = sink

    def _is_counted(self, starts_ps: Ints) -> Flags:
        return (self._counted_ps[0] <= starts_ps) & (starts_ps < self._counted_ps[1])

    def start_window(self, packets: Records, end_ps: int) -> Records:
        """Return the sources' packets, with the transfers' starts in place of their tokens."""
        packets, starts = self.starts.split(packets, end_ps)
        self.under_way += int(self._is_counted(starts.times_ps).sum())
        return np.concatenate([packets, self._events.expect(starts)])

    def end_window(self) -> None:
        self._count(self._events.take_ended(), self.are_times_exact)

    def give_up(self) -> None:
        """Count the transfers that are still under way as unfinished."""
        self._count(self._events.unfinished(), is_finished=False)

    def _count(self, ended: Records, is_finished: bool) -> None:
        ended = ended[self._is_counted(ended["start_ps"])]
        self.under_way -= len(ended)
        self.completions.add(ended, is_finished)
        if self._sink and len(ended):
            self._sink(ended, is_finished)
