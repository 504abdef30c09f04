"""The commands' options. Each command parses them, calls `hopcast.api`, and prints its answer."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hopcast import __version__
from hopcast.base import units
from hopcast.base.garbage import collect_garbage_rarely
from hopcast.cli.exit_status import SloNotMet, drop_unwritten_text, status_of
from hopcast.cli.options import (
    BySize,
    Effort,
    EquipmentName,
    FlowsFile,
    GammaFile,
    LinkRate,
    NetworkPath,
    Output,
    PacketSize,
    ProbeFiles,
    RateUnit,
    Seed,
    Slo,
    Undirected,
    packets,
    quantity,
)

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)


class Engine(StrEnum):
    builtin = "builtin"
    omnet = "omnet"


class BoundEngine(StrEnum):
    builtin = "builtin"
    dnc = "dnc"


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
def predict(
    network: NetworkPath,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="simulation (unless the file says), hvnet, mhnet or a model file."
        ),
    ] = None,
    plugin: Annotated[
        Path | None,
        typer.Option(metavar="FILE.py", help="The code of a model of kind plugin, which is then run."),
    ] = None,
    probes: ProbeFiles = None,
    equipment: EquipmentName = None,
    scale: Annotated[
        float | None,
        quantity(units.number, "FACTOR", "What if all traffic were this many times as much?"),
    ] = None,
    fail: Annotated[
        list[str] | None,
        typer.Option(metavar="A-B", help="What if this link, node or group failed? Give it again for more."),
    ] = None,
    flows: FlowsFile = None,
    link_rate: LinkRate = None,
    packet_size: PacketSize = None,
    slo: Slo = None,
    rate_unit: RateUnit = None,
    undirected: Undirected = None,
    gamma: GammaFile = None,
    duration: Annotated[
        float | None,
        quantity(units.time_s, "TIME", "Simulated time of all runs; else as the SLOs need."),
    ] = None,
    effort: Effort = None,
    seed: Seed = 0,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Draw the topology, latencies and slowdowns.")
    ] = None,
    by_size: BySize = False,
    output: Output = None,
) -> None:
    """Predict each flow's latency with intervals, and check its SLO.

    A flow of transfers gets their completion times and slowdowns.
    The exit status is 1 if an SLO is missed or cannot be confirmed.
    """
    from hopcast.answers.judge import Verdict
    from hopcast.api import commands, inputs
    from hopcast.cli.output import printing
    from hopcast.cli.predict import print_forecasts
    from hopcast.predict.question import Question

    source = inputs.NetworkSource(
        network, flows, gamma, link_rate, packet_size, slo or (), rate_unit, undirected
    )
    question = Question(
        model=model,
        plugin=plugin,
        probes=probes or (),
        equipment=equipment,
        scale=scale,
        fail=fail or (),
        duration_s=duration,
        effort=1.0 if effort is None else effort,
        seed=seed,
    )
    table, results = commands.predict(source, question, by_size, output, report, shows_progress=True)
    with printing(output, report):
        print_forecasts(results, by_size, output)
    if table["verdict"].isin([Verdict.MISSES.text, Verdict.CANNOT_TELL.text]).any():
        raise SloNotMet


@app.command()
def plan(
    network: NetworkPath,
    flows: FlowsFile = None,
    slo: Slo = None,
    nodes: Annotated[bool, typer.Option("--nodes", help="Fail each node too.")] = False,
    groups: Annotated[bool, typer.Option("--groups", help="Fail each named group of links too.")] = False,
    scale: Annotated[
        float | None, quantity(units.number, "FACTOR", "Plan for this many times the traffic.")
    ] = None,
    probes: ProbeFiles = None,
    equipment: EquipmentName = None,
    link_rate: LinkRate = None,
    packet_size: PacketSize = None,
    rate_unit: RateUnit = None,
    undirected: Undirected = None,
    effort: Effort = None,
    seed: Seed = 0,
    breaks: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write each flow that each failure breaks, as -o does."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Draw the map, and list all.")
    ] = None,
    output: Output = None,
) -> None:
    """Fail each link, and find what breaks, the headroom, and the upgrades that mend most.

    The exit status is 1 if an SLO is missed or cannot be confirmed in any case, or a link is overloaded.
    """
    from hopcast.api import inputs, plan_command
    from hopcast.plan.options import PlanOptions

    source = inputs.NetworkSource(
        network, flows, None, link_rate, packet_size, slo or (), rate_unit, undirected
    )
    options = PlanOptions(
        nodes,
        groups,
        1.0 if scale is None else scale,
        probes or (),
        equipment,
        1.0 if effort is None else effort,
        seed,
    )
    table, made = plan_command.plan(
        source, options, plan_command.PlanFiles(output, breaks, report), shows_progress=True
    )
    from hopcast.cli.output import printing
    from hopcast.cli.plan_summary import print_plan

    with printing(output, breaks, report):
        print_plan(made, table)
    if made.has_overload or not made.meets_all_slos:
        raise SloNotMet


@app.command()
def calibrate(
    network: Annotated[
        Path, typer.Argument(metavar="NETWORK|FOLDER", help="A network, or a folder of measured networks.")
    ],
    probes: ProbeFiles = None,
    flows: FlowsFile = None,
    link_rate: LinkRate = None,
    packet_size: PacketSize = None,
    rate_unit: RateUnit = None,
    undirected: Undirected = None,
    gamma: GammaFile = None,
    seed: Seed = 0,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Plot the measured against the predicted.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE.yaml", help="Write the equipment.")
    ] = None,
) -> None:
    """Fit the simulator's equipment to measurements, and show its errors on those that it did not see."""
    from hopcast.api import calibrate_command, inputs

    source = inputs.NetworkSource(network, flows, gamma, link_rate, packet_size, (), rate_unit, undirected)
    calibrated = calibrate_command.calibrate(source, probes or (), seed, output, report, shows_progress=True)
    from hopcast.cli.calibrate import print_calibration
    from hopcast.cli.output import printing

    with printing(output, report):
        print_calibration(calibrated, output)


@app.command()
def simulate(
    network: NetworkPath,
    engine: Annotated[
        Engine, typer.Option(help="omnet needs opp_run on PATH, and INET_ROOT.")
    ] = Engine.builtin,
    duration: Annotated[
        float | None,
        quantity(
            units.time_s,
            "TIME",
            "Simulated time: 60s, what the transfers need, or a BNNetSimulator sample's own.",
        ),
    ] = None,
    seed: Seed = 0,
    link_rate: LinkRate = None,
    packet_size: PacketSize = None,
    rate_unit: RateUnit = None,
    undirected: Undirected = None,
    buffer: Annotated[
        int | None,
        quantity(packets, "PACKETS", "Give every queue this buffer, like 1000packets."),
    ] = None,
    equipment: EquipmentName = None,
    gamma: GammaFile = None,
    flows: FlowsFile = None,
    by_size: BySize = False,
    transfers: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write a row for each transfer, as .csv or .parquet. An unfinished one takes inf seconds.",
        ),
    ] = None,
    output: Output = None,
) -> None:
    """Simulate every packet, and print each flow's statistics.

    A flow of transfers gets their completion times and slowdowns.
    """
    from hopcast.api import inputs, simulate_command
    from hopcast.cli.output import printing
    from hopcast.cli.simulate import print_simulation

    source = inputs.NetworkSource(network, flows, gamma, link_rate, packet_size, (), rate_unit, undirected)
    options = simulate_command.SimulateOptions(engine.value, duration, seed, buffer, equipment, by_size)
    result = simulate_command.simulate(source, options, output, transfers, shows_progress=True)
    with printing(output, transfers):
        print_simulation(result, by_size, output)


@app.command()
def bound(
    network: NetworkPath,
    engine: Annotated[
        BoundEngine, typer.Option(help="dnc needs a JDK, and HOPCAST_DNC_CLASSPATH.")
    ] = BoundEngine.builtin,
    node_latency: Annotated[
        float | None,
        quantity(units.time_s, "TIME", "Allow each port up to this much more, like 10us."),
    ] = None,
    ulp: Annotated[
        float | None,
        quantity(units.time_s, "TIME", "With dnc, also solve its linear programs, for this long."),
    ] = None,
    link_rate: LinkRate = None,
    flows: FlowsFile = None,
    undirected: Undirected = None,
    output: Output = None,
    queues: Annotated[
        Path | None, typer.Option(help="Write each queue's bounds on delay and backlog, as -o does.")
    ] = None,
) -> None:
    """Bound each flow's worst-case latency with network calculus, and check its SLO's max.

    The exit status is 1 if such a deadline is not proved.
    """
    from hopcast.api import commands, inputs
    from hopcast.bounds.bounds_table import NOT_PROVED
    from hopcast.cli.bound import print_bounds
    from hopcast.cli.output import printing

    source = inputs.NetworkSource(network, flows, link_rate_bps=link_rate, undirected=undirected)
    options = commands.BoundOptions(engine.value, node_latency or 0.0, ulp)
    result = commands.bound(source, options, output, queues)
    with printing(output, queues):
        print_bounds(result, output)
    if (result.table["verdict"] == NOT_PROVED).any():
        raise SloNotMet


@app.command()
def schedule(
    network: NetworkPath,
    fail: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A-B",
            help="Repair the file's schedule without this link, node or group. Give it again for more.",
        ),
    ] = None,
    gate: Annotated[
        str | None,
        typer.Option(metavar="CLASSES", help="Give these classes offsets and windows, like 0 or none."),
    ] = None,
    shape: Annotated[
        str | None,
        typer.Option(metavar="CLASSES", help="Give these classes credit-based shapers, like 1-5 or 1,2."),
    ] = None,
    time_limit: Annotated[
        float | None, quantity(units.time_s, "TIME", "For the search; 60s unless given.")
    ] = None,
    flows: FlowsFile = None,
    link_rate: LinkRate = None,
    packet_size: PacketSize = None,
    slo: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIMIT", help="For the flows without an SLO, like max=500us. Give it again for more."
        ),
    ] = None,
    rate_unit: RateUnit = None,
    undirected: Undirected = None,
    taprio: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write each node's tc commands as a shell file.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Draw each port's gates and frames over a cycle.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE.yaml", help="Write the network with its schedule."),
    ] = None,
) -> None:
    """Choose paths, classes, offsets, gates and idle slopes, and prove each flow's deadline.

    What the file states is kept. Without --gate and --shape, the search chooses those classes.
    The exit status is 1 if an SLO's max or variation is not proved.
    """
    from hopcast.api import inputs, schedule_command
    from hopcast.cli.output import printing
    from hopcast.cli.schedule import print_schedule
    from hopcast.schedule.request import USUAL_TIME_LIMIT_S

    source = inputs.NetworkSource(
        network, flows, None, link_rate, packet_size, slo or (), rate_unit, undirected
    )
    options = schedule_command.ScheduleOptions(
        fail or (), gate, shape, USUAL_TIME_LIMIT_S if time_limit is None else time_limit
    )
    files = schedule_command.ScheduleFiles(output, taprio, report)
    outcome, _ = schedule_command.schedule(source, options, files, shows_progress=True)
    with printing(output, report):
        print_schedule(outcome)
    if not outcome.is_proved:
        raise SloNotMet


@app.command()
def measure(
    network: NetworkPath,
    duration: Annotated[float | None, quantity(units.time_s, "TIME", "10s unless given.")] = None,
    seed: Seed = 0,
    link_rate: LinkRate = None,
    gamma: GammaFile = None,
    flows: FlowsFile = None,
    undirected: Undirected = None,
    packets: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write a row for each packet, as .csv or .parquet."),
    ] = None,
    output: Output = None,
) -> None:
    """Build the network in Linux namespaces, and measure real packets."""
    from hopcast.api import commands, inputs
    from hopcast.cli.output import print_statistics, printing

    source = inputs.NetworkSource(network, flows, gamma, link_rate, undirected=undirected)
    result = commands.measure(
        source, commands.MEASURED_S if duration is None else duration, seed, output, packets
    )
    with printing(output, packets):
        print_statistics(result.table, result.method, output)
        print(
            "A link is a token bucket: it spaces packets out, "
            "but takes no time to send one that finds it idle."
        )


@app.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
def run(
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[SNAKEMAKE'S OPTIONS]", hidden=True)
    ] = None,
) -> None:
    """Run the workflow on all cores, into results/ in this directory.

    It takes Snakemake's targets and options, like --configfile config/hvnet.yaml or --profile slurm.
    """
    from hopcast.cli.workflow import run_workflow

    run_workflow(arguments or [])


def main() -> None:
    collect_garbage_rarely()
    # hopcast has threads of its own and no large matrices. OpenBLAS's would only spin as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status = status_of(lambda: app(prog_name="hopcast"))
    drop_unwritten_text()
    sys.exit(int(status))
