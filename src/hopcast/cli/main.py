"""The commands and their options."""

import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from hopcast import __version__, units
from hopcast.errors import HopcastError

SLO_NOT_MET, BAD_INPUT = 1, 2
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
    Path,
    typer.Argument(
        metavar="NETWORK", help="A network file, HVNet JSON, BNNetSimulator folder, GraphML or GML."
    ),
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds the traffic.")]
FlowsFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The flows of a GraphML or GML file, as CSV.")
]
GammaFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Gamma fits by flow rate, which replace the flows' traffic."),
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


LinkRate = Annotated[
    float | None,
    _quantity(
        units.rate_bps, "1bps", "10Tbps", "RATE", "For every link; in GraphML or GML, for those without one."
    ),
]


@app.callback()
def hopcast(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Each flow's latency quantiles, jitter and loss."""


@app.command()
def predict(
    network: NetworkPath,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="simulation (unless the file says), hvnet, mhnet or a model file."
        ),
    ] = None,
    probes: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Measurements of a few flows, to correct a learnt model."),
    ] = None,
    scale: Annotated[
        float | None,
        _quantity(
            units.number, "0.001", "1000", "FACTOR", "What if all traffic were this many times as much?"
        ),
    ] = None,
    fail: Annotated[
        list[str] | None,
        typer.Option(metavar="A-B", help="What if this link failed? Give it again for more."),
    ] = None,
    flows: FlowsFile = None,
    link_rate: LinkRate = None,
    gamma: GammaFile = None,
    duration: Annotated[
        float | None,
        _quantity(units.time_s, "1us", "1e6s", "TIME", "Simulated time of all runs; else as the SLOs need."),
    ] = None,
    seed: Seed = 0,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Draw the topology and the latencies.")
    ] = None,
    output: Output = None,
) -> None:
    """Predict each flow's latency with intervals, and check its SLO.

    The exit status is 1 if an SLO is missed or cannot be confirmed.
    """
    from hopcast.cli.predict import predict_command
    from hopcast.predict.cases import Question

    question = Question(network, flows, link_rate, gamma, model, probes, scale, fail or (), duration, seed)
    if not predict_command(question, output, report):
        raise typer.Exit(SLO_NOT_MET)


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
    seed: Seed = 0,
    link_rate: LinkRate = None,
    buffer: Annotated[
        float | None,
        _quantity(
            _packets, "1packet", "1e9packets", "PACKETS", "Give every queue this buffer, like 1000packets."
        ),
    ] = None,
    gamma: GammaFile = None,
    flows: FlowsFile = None,
    output: Output = None,
) -> None:
    """Simulate every packet, and print each flow's statistics."""
    from hopcast.api.engines import simulate_file
    from hopcast.cli.output import check_output
    from hopcast.cli.simulate import show_statistics

    check_output(output, [network, gamma, flows])
    settings = {"engine": engine.value, "seed": seed, "buffer_packets": buffer}
    show_statistics(simulate_file(network, settings, duration, link_rate, gamma, flows), output)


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
    link_rate: LinkRate = None,
    flows: FlowsFile = None,
    output: Output = None,
) -> None:
    """Bound each flow's worst-case latency with network calculus."""
    from hopcast.api.engines import bound_file
    from hopcast.cli.bound import show_bounds
    from hopcast.cli.output import check_output

    check_output(output, [network, flows])
    show_bounds(bound_file(network, engine.value, node_latency or 0.0, ulp, link_rate, flows), output)


@app.command()
def measure(
    network: NetworkPath,
    duration: Annotated[
        float | None, _quantity(units.time_s, "1ms", "1h", "TIME", "10s unless given.")
    ] = None,
    seed: Seed = 0,
    link_rate: LinkRate = None,
    gamma: GammaFile = None,
    flows: FlowsFile = None,
    packets: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write a row for each packet, as .csv or .parquet."),
    ] = None,
    output: Output = None,
) -> None:
    """Build the network in Linux namespaces, and measure real packets."""
    from hopcast.api.engines import measure_file
    from hopcast.cli.measure import show_measurement
    from hopcast.cli.output import check_output

    check_output(output, [network, gamma, flows])
    check_output(packets, [network, gamma, flows], (".csv", ".parquet"))
    if packets and output and packets.resolve() == output.resolve():
        raise HopcastError("--packets and --output name the same file")
    show_measurement(*measure_file(network, duration or 10.0, seed, link_rate, gamma, flows), output, packets)


@app.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
def run(
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[SNAKEMAKE'S OPTIONS]", hidden=True)
    ] = None,
) -> None:
    """Run the workflow on all cores, into results/ in this directory.

    It takes Snakemake's targets and options, like --configfile config/hvnet.yaml or --profile slurm.
    """
    from hopcast.cli.run import run_workflow

    run_workflow(arguments or [])


def main() -> None:
    try:
        app(prog_name="hopcast")
    except (HopcastError, OSError) as error:
        print(f"hopcast: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
