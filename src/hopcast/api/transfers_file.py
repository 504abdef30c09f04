"""The file of `hopcast simulate --transfers`. It is written during the run, so its length costs no memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from hopcast.network.model import Network
from hopcast.simulate.builtin import SOURCE
from hopcast.simulate.engine.layout import Records
from hopcast.simulate.engine.transfer_run import TransferSink
from hopcast.tables.histogram import PS_PER_S
from hopcast.tables.spreadsheet import without_formulas
from hopcast.tables.table import COUNT, NUMBER, TEXT, Table, required

TRANSFERS = Table(
    "transfers",
    (),
    (
        required("flow", TEXT),
        required("start_s", NUMBER),
        required("size_bytes", COUNT),
        required("completion_s", NUMBER),
        required("slowdown", NUMBER),
        required("sender", TEXT),
        required("receiver", TEXT),
    ),
)
# Rows are written once this many have gathered. In Parquet, they make one row group.
ROWS_AT_ONCE = 65_536


class _Rows:
    def __init__(
        self, network: Network, writer: pq.ParquetWriter | pyarrow.csv.CSVWriter, is_spreadsheet: bool
    ) -> None:
        def names(given: list[str]) -> pa.Array:
            frame = pd.DataFrame({"name": given})
            return pa.array(list((without_formulas(frame) if is_spreadsheet else frame)["name"]), TEXT)

        self._flows = names([flow.name for flow in network.flows])
        self._senders = names([link.source for link in network.links])
        self._receivers = names([link.target for link in network.links])
        self._writer = writer
        self._gathered: list[Records] = []
        self._count = 0
        self._are_finished = True

    def add(self, ended: Records, are_finished: bool) -> None:
        if self._count >= ROWS_AT_ONCE or are_finished != self._are_finished:
            self.write()
        self._gathered.append(ended)
        self._count += len(ended)
        self._are_finished = are_finished

    def write(self) -> None:
        if not self._gathered:
            return
        ended = np.concatenate(self._gathered)
        completion_ps = ended["completion_ps"] if self._are_finished else np.full(len(ended), np.inf)
        columns = {
            "flow": self._flows.take(ended["flow"]),
            "start_s": ended["start_ps"] / PS_PER_S,
            "size_bytes": ended["size_bits"] // 8,
            "completion_s": completion_ps / PS_PER_S,
            "slowdown": completion_ps / ended["idle_ps"].clip(min=1),
            "sender": self._senders.take(ended["first_link"]),
            "receiver": self._receivers.take(ended["last_link"]),
        }
        self._writer.write_table(pa.table(columns, pa.schema(TRANSFERS.fields)))
        self._gathered = []
        self._count = 0


@contextmanager
def transfers_file(network: Network, path: Path) -> Iterator[TransferSink]:
    """Yield the sink for a run of this network. A transfer that does not finish takes for ever."""
    schema = pa.schema(TRANSFERS.fields, TRANSFERS.metadata({"source": SOURCE}))
    is_spreadsheet = path.suffix == ".csv"
    with path.open("wb") as file:
        if is_spreadsheet:
            writer = pyarrow.csv.CSVWriter(file, schema)
        else:
            texts = ["flow", "sender", "receiver"]
            writer = pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=texts)
        with writer:
            rows = _Rows(network, writer, is_spreadsheet)
            yield rows.add
            rows.write()
