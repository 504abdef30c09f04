"""The page of `hopcast schedule --report`: the flows' verdicts, and each port's gates and frames."""

from itertools import islice

from hopcast.base.files import StrPath
from hopcast.bounds.bounds_table import NOT_PROVED
from hopcast.report.page import write_page
from hopcast.report.port_timelines import MOST_NAMED_FRAMES, timelines
from hopcast.schedule.outcome import Outcome, by_urgency, port_cells, setback_text, shown_cells

MAX_DRAWN_PORTS = 300
LISTED_NAMES = 200


def write_schedule_report(outcome: Outcome, path: StrPath) -> None:
    table = by_urgency(outcome.table)
    unproved = table[table["verdict"] == NOT_PROVED]
    ports = [port.index for port in sorted(outcome.ports, key=lambda port: not port.link.gates)]
    drawn = list(islice(timelines(outcome.network, outcome.worst_case, ports), MAX_DRAWN_PORTS + 1))
    write_page(
        "schedule_report.html.j2",
        path,
        outcome=outcome,
        findings=list(outcome.findings(LISTED_NAMES)),
        setbacks=[setback_text(setback, LISTED_NAMES) for setback in outcome.setbacks],
        reasons=list(zip(unproved["flow"], unproved["reason"], strict=True)),
        flows=shown_cells(table),
        ports=port_cells(outcome.ports),
        timelines=drawn[:MAX_DRAWN_PORTS],
        has_more_ports=len(drawn) > MAX_DRAWN_PORTS,
        most_named_frames=MOST_NAMED_FRAMES,
        not_proved=NOT_PROVED,
    )
