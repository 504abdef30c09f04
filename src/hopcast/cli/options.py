"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from hopcast.base import units

NetworkPath = Annotated[
    Path,
    typer.Argument(
        metavar="NETWORK",
        help="A network file, GraphML, GML, SNDlib, REPETITA, tsnkit's CSV, WOPANet XML, HVNet JSON "
        "or BNNetSimulator folder.",
    ),
]
Seed = Annotated[int, typer.Option(help="Seeds the traffic.")]
FlowsFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Flows or a traffic matrix as CSV, or SNDlib's or REPETITA's demands."),
]
GammaFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Gamma fits by flow rate, which replace the flows' traffic."),
]
ProbeFiles = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[A-B[@SIZE]=]FILE",
        help="A table of measurements, or the output of ping, fping, mtr, irtt, flent, sockperf or wrk2. "
        "Give it again for more.",
    ),
]
EquipmentName = Annotated[
    str | None, typer.Option(metavar="NAME|FILE", help="linux, huawei, or a file of hopcast calibrate.")
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write .csv, .json or .parquet.")
]
BySize = Annotated[
    bool,
    typer.Option("--by-size", help="Give each size class of a flow's transfers a row of its own, in -o too."),
]


def quantity(parse: Callable[[object], float], metavar: str, help: str) -> Any:
    def parsed(text: str) -> float:
        try:
            return parse(text)
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None

    return typer.Option(parser=parsed, metavar=metavar, help=help, show_default=False)


def packets(text: object) -> int:
    if (count := units.packets(text)) is None:
        raise ValueError(f"{text!r} is not a buffer like 1000packets")
    return count


LinkRate = Annotated[
    float | None,
    quantity(units.rate_bps, "RATE", "For every link; in a topology file, for those without one."),
]


PacketSize = Annotated[
    float | None,
    quantity(units.size_bits, "SIZE", "For the flows without one. Demands get 1500B unless given."),
]
Slo = Annotated[
    list[str] | None,
    typer.Option(
        metavar="LIMIT",
        help="For the flows without an SLO, like p99=50ms or slowdown.p99=4. Give it again for more limits.",
    ),
]
RateUnit = Annotated[
    str | None,
    typer.Option(metavar="UNIT", help="Of a traffic matrix or an SNDlib file that states none, like Mbit/s."),
]
Undirected = Annotated[
    bool | None,
    typer.Option(
        "--undirected/--directed",
        help="Send each demand both ways, or one way. Unless given, a triangular matrix goes both ways.",
        show_default=False,
    ),
]
Effort = Annotated[
    float | None,
    quantity(units.number, "FACTOR", "Simulate up to this many times as much, for flows near their limits."),
]
