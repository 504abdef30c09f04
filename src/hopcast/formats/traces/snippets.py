"""What a capture kept of many packets, so that one header can be read from all of them at once."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hopcast.base.arrays import Flags, Ints

_LONGEST_HEADER_BYTES = 64
Fields = NDArray[np.void]
"""An array of records, with one for each packet."""


@dataclass(frozen=True)
class Snippets:
    """Ranges of one buffer."""

    data: NDArray[np.uint8]
    starts: Ints
    ends: Ints

    @classmethod
    def of(cls, data: bytes, starts: Ints, sizes: Ints | int) -> "Snippets":
        return cls(np.frombuffer(data + bytes(_LONGEST_HEADER_BYTES), np.uint8), starts, starts + sizes)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> bytes:
        return self.data[self.starts[row] : self.ends[row]].tobytes()

    @property
    def sizes(self) -> Ints:
        return self.ends - self.starts

    def only(self, rows: Ints | Flags) -> "Snippets":
        return Snippets(self.data, self.starts[rows], self.ends[rows])

    def after(self, sizes: Ints | int) -> "Snippets":
        """Return them without so many bytes at their start."""
        return replace(self, starts=np.minimum(self.starts + sizes, self.ends))

    def up_to(self, sizes: Ints | int) -> "Snippets":
        return replace(self, ends=np.minimum(self.starts + sizes, self.ends))

    def first_bytes(self, size: int) -> NDArray[np.uint8]:
        """Return [snippets, size]. Bytes that a snippet lacks are 0."""
        rows: NDArray[np.uint8] = sliding_window_view(self.data, size)[self.starts]
        sizes = self.sizes
        short = np.flatnonzero(sizes < size)
        rows[short] *= np.arange(size) < sizes[short, None]
        return rows

    def read(self, layout: np.dtype[Any]) -> NDArray[Any]:
        """Return the header or the number that each one starts with."""
        return self.first_bytes(layout.itemsize).view(layout)[:, 0]


def put_rows(records: Fields, is_meant: Flags, rows: Fields) -> None:
    """Put these rows in place of some records. As plain bytes, numpy copies them several times as fast."""
    plain = np.dtype((np.void, records.itemsize))
    records.view(plain)[is_meant] = rows.view(plain)


def numbered(rows: Ints) -> tuple[Ints, Ints]:
    """Number the different rows of a matrix as they appear. Return the numbers, and the first row of each."""
    numbers = np.zeros(len(rows), np.int64)
    for column in rows.T:
        if (column != column[0]).any():
            codes, values = pd.factorize(column)
            numbers, _ = pd.factorize(numbers * len(values) + codes)
    return numbers, np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
