"""The commands and their options."""

import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from hopcast import __version__, units
from hopcast.errors import HopcastError

BAD_INPUT = 2
app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)


class Engine(StrEnum):
    builtin = "builtin"
    omnet = "omnet"


class BoundEngine(StrEnum):
    builtin = "builtin"
    dnc = "dnc"


NetworkPath = Annotated[
    Path, typer.Argument(metavar="NETWORK", help="A network file, HVNet JSON or a BNNetSimulator folder.")
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write .csv, .json or .parquet.")
]


def _quantity(parse: Callable[[object], float], low: str, high: str, metavar: str, help: str) -> Any:
    def checked(text: str) -> float:
        try:
            return units.between(parse, low, high)(text)
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None

    return typer.Option(parser=checked, metavar=metavar, help=help, show_default=False)


def _packets(text: object) -> float:
    if (count := units.packets(text)) is None:
        raise ValueError(f"{text!r} is not a buffer like 1000packets")
    return count


def _print_version(asked: bool) -> None:
    if asked:
        print(f"hopcast {__version__}")
        raise typer.Exit


@app.callback()
def hopcast(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Each flow's latency quantiles, jitter and loss."""


@app.command()
def simulate(
    network: NetworkPath,
    engine: Annotated[
        Engine, typer.Option(help="omnet needs opp_run on PATH, and INET_ROOT.")
    ] = Engine.builtin,
    duration: Annotated[
        float | None,
        _quantity(
            units.time_s, "1ns", "1e6s", "TIME", "Simulated time: 60s, or a BNNetSimulator sample's own."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds the traffic.")] = 0,
    link_rate: Annotated[
        float | None,
        _quantity(units.rate_bps, "1bps", "10Tbps", "RATE", "Run every link at this rate, like 1Gbit/s."),
    ] = None,
    buffer: Annotated[
        float | None,
        _quantity(
            _packets, "1packet", "1e9packets", "PACKETS", "Give every queue this buffer, like 1000packets."
        ),
    ] = None,
    gamma: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Gamma fits by flow rate, which replace the flows' traffic."),
    ] = None,
    output: Output = None,
) -> None:
    """Simulate every packet, and print each flow's statistics."""
    from hopcast.cli.simulate import simulate_command

    settings = {"engine": engine.value, "seed": seed, "link_rate_bps": link_rate, "buffer_packets": buffer}
    simulate_command(network, settings, duration, gamma, output)


@app.command()
def bound(
    network: NetworkPath,
    engine: Annotated[
        BoundEngine, typer.Option(help="dnc needs a JDK, and HOPCAST_DNC_CLASSPATH.")
    ] = BoundEngine.builtin,
    node_latency: Annotated[
        float | None,
        _quantity(units.time_s, "0s", "1h", "TIME", "Allow each port up to this much more, like 10us."),
    ] = None,
    ulp: Annotated[
        float | None,
        _quantity(
            units.time_s, "1s", "24h", "TIME", "With dnc, also solve its linear programs, for this long."
        ),
    ] = None,
    output: Output = None,
) -> None:
    """Bound each flow's worst-case latency with network calculus."""
    from hopcast.cli.bound import bound_command

    bound_command(network, engine.value, node_latency or 0.0, ulp, output)


def main() -> None:
    try:
        app(prog_name="hopcast")
    except (HopcastError, OSError) as error:
        print(f"hopcast: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
