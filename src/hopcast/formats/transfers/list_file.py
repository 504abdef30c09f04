"""A CSV file with a row for each transfer."""

from itertools import islice
from pathlib import Path

import numpy as np

from hopcast.base.csv_input import Column, Header, NoHeaderError, cell_rows, find_header, renamed
from hopcast.formats.traces.trace_csv import TIME_KEYS, UNREAD_KEYS, times_and_sizes
from hopcast.formats.traces.traced import MAX_FILE_BYTES, MAX_LENGTH_S, PS_PER_S
from hopcast.formats.transfers.limits import check_transfer_size
from hopcast.network.traffic import TransferList

MAX_ROWS = 2_000_000
_TIME_KEYS = (*TIME_KEYS, "start", "start_time", "arrival", "arrival_time")
# One flow plays the whole list, so each of these columns must have the same value in all rows.
_OF_THE_FLOW = {
    "flow": "flow",
    **dict.fromkeys(("sender", "src", "source", "from"), "sender"),
    **dict.fromkeys(("receiver", "dst", "destination", "target", "to"), "receiver"),
    **dict.fromkeys(("class", "priority"), "class"),
}
_KEYS: dict[str, str | None] = {
    **dict.fromkeys(_TIME_KEYS, "time"),
    **dict.fromkeys(("size", "bytes", "flow_size", "transfer_size", "length"), "size"),
    **_OF_THE_FLOW,
    # What became of a transfer in an earlier run does not bear on this one.
    **dict.fromkeys(("completion", "completion_time", "fct", "slowdown", "id", "flow_id", *UNREAD_KEYS)),
}


def read_transfer_list(path: Path) -> TransferList:
    """Raises a ValueError that names the file. Times are not shifted, so that several lists keep in step."""
    if not path.is_file():
        raise ValueError(f"there is no list of transfers {path}")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is over the limit of {MAX_FILE_BYTES // 10**9} GB")
        header = _header(path)
        names = renamed(f"{path}, line {header.line}", header.columns, _KEYS)
        _check_rows(path, header, names)
        times_ps, bits = times_and_sizes(path, header, names, check_transfer_size)
        _check_times(times_ps)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    times_s = np.array(times_ps) / PS_PER_S
    order = np.argsort(times_s, kind="stable")
    return TransferList(times_s[order], bits[order])


def _header(path: Path) -> Header:
    try:
        header = find_header(path, _TIME_KEYS)
    except NoHeaderError:
        raise ValueError(
            "a list of transfers is a CSV file that starts with a line such as time (s),size (B). "
            "A CDF file goes under sizes, and not under file."
        ) from None
    columns = [Column(each.typed, each.key, "B") if each.key == "bytes" else each for each in header.columns]
    return Header(columns, header.delimiter, header.line)


def _check_rows(path: Path, header: Header, names: list[str | None]) -> None:
    if next(islice(cell_rows(path, header), MAX_ROWS, None), None):
        raise ValueError(f"it has over {MAX_ROWS:,} transfers, which is the limit. Save a part of it.")
    if not (of_flow := [at for at, name in enumerate(names) if name in _OF_THE_FLOW.values()]):
        return
    first: dict[int, str] = {}
    for line, cells in cell_rows(path, header):
        for at in of_flow:
            if at < len(cells) and cells[at] and first.setdefault(at, cells[at]) != cells[at]:
                raise ValueError(
                    f"line {line}: the column {header.columns[at].typed} has both {first[at]!r} and "
                    f"{cells[at]!r}, but one flow plays the whole list between its two ends. Give each its "
                    "own file and flow, or delete the column if all are to take this flow's path."
                )


def _check_times(times_ps: list[int]) -> None:
    if not times_ps:
        raise ValueError("it has no row below its header")
    if min(times_ps) < 0 or max(times_ps) > MAX_LENGTH_S * PS_PER_S:
        raise ValueError(
            f"its times count from the start of a run, so they must lie between 0 s and "
            f"{MAX_LENGTH_S // 3600} h. Check their unit. If they are dates, subtract the first from all."
        )
