"""`hopcast simulate`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from hopcast.cli.output import check_output, print_statistics, write_output
from hopcast.config.programs import Omnet
from hopcast.config.simulate import BuiltinSimulation, OmnetSimulation
from hopcast.errors import HopcastError
from hopcast.latency_tables import FLOW_STATISTICS, LatencyTables
from hopcast.network.sources import read_cases

DEFAULT_DURATION_S = 60.0


def simulate_command(
    path: Path, options: dict[str, Any], duration_s: float | None, gamma: Path | None, output: Path | None
) -> None:
    check_output(output, [path, gamma])
    omnet = options["engine"] == "omnet"
    simulate: Callable[..., LatencyTables] | None = None
    parts, durations_s = [], set()
    cases = read_cases(path, options["link_rate_bps"], gamma)
    for case in tqdm(cases, unit=" networks", disable=None if path.is_dir() else True, leave=False):
        simulate = simulate or _engine(omnet)
        duration = duration_s or case.duration_s or DEFAULT_DURATION_S
        settings = (OmnetSimulation if omnet else BuiltinSimulation)(duration_s=duration, **options)
        parts.append(simulate(case.network, settings))
        durations_s.add(duration)
    if not parts:
        raise HopcastError(f"{path} holds no sample")
    tables = LatencyTables.concat(parts, parts[0].source)
    if output:
        write_output(FLOW_STATISTICS, tables.statistics, output)
    length = f"{min(durations_s):g} s" if len(durations_s) == 1 else "each sample's own duration"
    print_statistics(tables.statistics, f"{tables.source}, {length}, seed {options['seed']}", output)


def _engine(omnet: bool) -> Callable[..., LatencyTables]:
    """Loaded after the input has been read, so that a mistake in it is reported at once."""
    if omnet:
        from hopcast.simulate.omnet.networks import check_installation, simulate_with_omnet

        return partial(simulate_with_omnet, installation=check_installation(Omnet()))
    from hopcast.simulate.builtin import simulate_network

    return simulate_network
