"""`hopcast measure`."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from hopcast.api.engines import Result
from hopcast.cli.output import print_statistics, write_output
from hopcast.measure.tabulate import MEASUREMENT, PACKETS


def show_measurement(
    result: Result, packet_rows: Callable[[], pd.DataFrame], output: Path | None, packets: Path | None
) -> None:
    if packets:
        write_output(PACKETS, packet_rows(), packets)
    if output:
        write_output(MEASUREMENT, result.table, output)
    print_statistics(result.table, result.method, output)
    print(
        "A link is a token bucket: it spaces packets out, but takes no time to send one that finds it idle."
    )
    for note in result.notes:
        print(note)
