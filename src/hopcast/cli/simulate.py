"""`hopcast simulate`."""

from pathlib import Path

from hopcast.api.engines import Result
from hopcast.cli.output import print_statistics, write_output
from hopcast.latency_tables import FLOW_STATISTICS


def show_statistics(result: Result, output: Path | None) -> None:
    if output:
        write_output(FLOW_STATISTICS, result.table, output)
    print_statistics(result.table, result.method, output)
    for note in result.notes:
        print(note)
