"""What `hopcast schedule` prints."""

from hopcast.bounds.bounds_table import NOT_PROVED
from hopcast.cli.output import MAX_PRINTED_NOTES, print_columns, print_notes
from hopcast.schedule.outcome import Outcome, by_urgency, port_cells, setback_text, shown_cells

PRINTED_FLOWS = 40
PRINTED_PORTS = 5
PRINTED_NAMES = 8


def print_schedule(outcome: Outcome) -> None:
    table = outcome.table
    print(f"{outcome.network.name}: {outcome.heading}\n")
    header, rows = shown_cells(by_urgency(table).head(PRINTED_FLOWS).sort_index())
    print_columns([header, *rows], [0, len(header) - 2, len(header) - 1])
    if len(rows) < len(table):
        print(f"... and {len(table) - len(rows):,} more flows, with more time to spare. --report lists all.")
    print()
    header, rows = port_cells(outcome.ports[:PRINTED_PORTS])
    print_columns([header, *rows], [0])
    print()
    for finding in outcome.findings(PRINTED_NAMES):
        print(finding)
    for setback in outcome.setbacks[:MAX_PRINTED_NOTES]:
        print(setback_text(setback, PRINTED_NAMES))
    if more := len(outcome.setbacks[MAX_PRINTED_NOTES:]):
        print(f"... and {more:,} more setbacks, which --report lists.")
    explained = {name for setback in outcome.setbacks[:MAX_PRINTED_NOTES] for name in setback.streams}
    unproved = table[(table["verdict"] == NOT_PROVED) & ~table["flow"].isin(explained)]
    print_notes(unproved.assign(note=unproved["reason"]), "not proved", "--report lists")
    print_notes(table[table["verdict"].isna() & table["overloaded"]], "no guarantee", "--report lists")
    for note in table.attrs["notes"]:
        print(note)
    print(outcome.status)
