"""The built-in engine against live OMNeT++, on the networks in tests/fixtures/omnet.

With --save, OMNeT++'s answers become the fixtures that the tests use where it is not installed.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd

from hopcast.config.installations import Omnet
from hopcast.config.simulate import BuiltinSimulation, OmnetSimulation
from hopcast.formats.readers import read_cases
from hopcast.network.model import Network
from hopcast.simulate.builtin import simulate_network
from hopcast.simulate.omnet.execute import Installation, applications
from hopcast.simulate.omnet.model_text import INI_FILE
from hopcast.simulate.omnet.omnet_runs import check_installation, simulate_with_omnet, write_model

FIXTURES = Path(__file__).parent.parent / "tests" / "fixtures" / "omnet"
DURATION_S = 40
TRACE_S = 0.02


def save_trace(network: Network, installation: Installation) -> None:
    """opp_scavetool's exports of a short run, with the send times, so that a test can replay it."""
    trace = FIXTURES / "trace"
    trace.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_model(network, OmnetSimulation(engine="omnet", duration_s=TRACE_S), folder)
        installation.opp_run(folder, "--**.app[*].packetSent.result-recording-modes=all")
        ini = (folder / INI_FILE).read_text()
        for kind, label in (("UdpBasicApp", "sent"), ("UdpSink", "delay")):
            for flow, module in enumerate(applications(ini, kind)):
                export = installation.export(folder, "run.vec", f'module =~ "{module}"', "CSV-S")
                shutil.copy(export, trace / f"{label}-{flow}.csv")
        rows = installation.export(folder, "run.sca", "module =~ **.app[*]", "CSV-R").read_text().splitlines()
        # The rest describes the machine and the folder of the run.
        (trace / "scalars.csv").write_text(
            "\n".join([rows[0], *(row for row in rows if ",scalar," in row), ""])
        )


def main() -> None:
    installation = check_installation(Omnet())
    answers = []
    rows = []
    for path in sorted(FIXTURES.glob("*.yaml")):
        network = next(read_cases(path)).network
        settings = OmnetSimulation(engine="omnet", duration_s=DURATION_S)
        theirs = simulate_with_omnet(network, settings, installation).statistics
        ours = simulate_network(network, BuiltinSimulation(duration_s=10 * DURATION_S)).statistics
        answers.append(theirs[["network", "flow", "packets", "min_s", "mean_s", "p50_s", "p99_s", "loss"]])
        rows.append(
            theirs[["network", "flow", "packets"]].assign(
                loss_percent=100 * theirs["loss"],
                min_ns=1e9 * (ours["min_s"] - theirs["min_s"]),
                mean_percent=100 * (ours["mean_s"] / theirs["mean_s"] - 1),
                p99_percent=100 * (ours["p99_s"] / theirs["p99_s"] - 1),
                loss_points=100 * (ours["loss"] - theirs["loss"]),
            )
        )
        if "--save" in sys.argv and network.name == "small-buffer":
            save_trace(network, installation)
    table = pd.concat(rows)
    print(table.round(3).to_string(index=False))
    print("\nlargest difference:", table.iloc[:, 4:].abs().max().round(3).to_dict())
    if "--save" in sys.argv:
        pd.concat(answers).to_csv(FIXTURES / "statistics.csv", index=False)


if __name__ == "__main__":
    main()
