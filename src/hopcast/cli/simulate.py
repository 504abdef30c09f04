"""What `hopcast simulate` prints."""

from pathlib import Path

from hopcast.api.commands import Result
from hopcast.cli.output import print_latencies, print_notes, print_remarks, print_statistics
from hopcast.cli.transfers import print_transfers


def print_simulation(result: Result, by_size: bool, output: Path | None) -> None:
    if result.by_size is None:
        print_statistics(result.table, result.method, output)
        return
    table = result.table
    has_transfers = table["transfers"].notna()
    if has_transfers.all():
        print(f"{table['network'].iloc[0]}: {result.method}\n")
    else:
        print_latencies(table[~has_transfers], result.method, output)
        print()
    for line in print_transfers([result.by_size], result.transfer_flows, by_size, output):
        print(line)
    print_notes(table[has_transfers], "no completion time")
    print_remarks(table)
