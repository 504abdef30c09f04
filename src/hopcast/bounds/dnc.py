"""DiscoDNC, through the driver in dnc.java."""

import math
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from hopcast.base.errors import HopcastError
from hopcast.base.logs import log
from hopcast.base.programs import ProgramTimeoutError, require, run_program
from hopcast.bounds.servers import Bucket, Server, ServerGraph
from hopcast.config.installations import Dnc

SOURCE = "DiscoDNC"
FIFO_ANALYSES = ("tfa", "sfa")
ARBITRARY_ANALYSES = ("sfa_arbitrary", "pmoo", "tma")
DRIVER = Path(__file__).with_suffix(".java")
# One thread for the work, and the stack that DNC's recursion needs on long paths.
_JVM_OPTIONS = ("-XX:+UseSerialGC", "-XX:ActiveProcessorCount=1", "-Xss256m")


def _write(graph: ServerGraph, path: Path) -> float:
    """Write a graph in units that keep its numbers near 1, as a solver needs. Returns the unit of time."""
    unit_bits = 2.0 ** round(math.log2(max(flow.burst_bits for flow in graph.flows)))
    unit_bps = 2.0 ** round(math.log2(max(server.rate_bps for server in graph.servers)))
    unit_s = unit_bits / unit_bps
    lines = [f"server {server.rate_bps / unit_bps} {server.latency_s / unit_s}" for server in graph.servers]
    for flow in graph.flows:
        lines.append(
            f"flow {flow.rate_bps / unit_bps} {flow.burst_bits / unit_bits} {' '.join(map(str, flow.route))}"
        )
    path.write_text("\n".join(lines), encoding="ascii")
    return unit_s


@dataclass(frozen=True)
class Installation:
    class_path: str
    timeout_s: float

    @classmethod
    def find(cls, settings: Dnc) -> "Installation":
        require("java", "DiscoDNC needs a JDK, version 11 or newer; the built-in engine needs none.")
        if not settings.resolved_class_path:
            raise HopcastError(
                "DiscoDNC was not found: set HOPCAST_DNC_CLASSPATH, or dnc.class_path in the config, to the "
                "class path of DNC, NumBackend and commons-math3 (docs/bounds.md)"
            )
        return cls(settings.resolved_class_path, settings.timeout_s)

    def _drive(self, mode: str, files: Sequence[Path], timeout_s: float) -> None:
        run_program(["java", *_JVM_OPTIONS, "-cp", self.class_path, DRIVER, mode, *files], None, timeout_s)

    def analyse(self, graphs: Sequence[ServerGraph], analyses: Sequence[str]) -> list[pd.DataFrame]:
        """A column `<analysis>_s` for each, in exact arithmetic and in one JVM."""
        with tempfile.TemporaryDirectory(prefix="hopcast-") as folder:
            files = [Path(folder, str(number)) for number in range(len(graphs))]
            units_s = [_write(graph, file) for graph, file in zip(graphs, files, strict=True)]
            self._drive(",".join(analyses), files, self.timeout_s)
            columns = [f"{name}_s" for name in analyses]
            return [
                pd.DataFrame(np.loadtxt(f"{file}.bounds", ndmin=2).T * unit_s, columns=columns)
                for file, unit_s in zip(files, units_s, strict=True)
            ]

    def unique_linear_programs(self, graph: ServerGraph, time_limit_s: float) -> list[float]:
        """Each flow's ULP bound; NaN for those that time ran out for.

        A program can be exponentially large, and Java cannot stop a thread, so each network has its own JVM.
        """
        deadline = time.monotonic() + time_limit_s
        with tempfile.TemporaryDirectory(prefix="hopcast-") as folder:
            unit_s = _write(graph, file := Path(folder, "network"))
            with suppress(ProgramTimeoutError):
                self._drive("ulp", [file], time_limit_s / 2)
            programs = [Path(f"{file}.{flow}.lp") for flow in range(len(graph.flows))]
            bounds_s = [math.nan] * len(programs)
            for _, flow in sorted(
                (path.stat().st_size, flow) for flow, path in enumerate(programs) if path.exists()
            ):
                if (left_s := deadline - time.monotonic()) > 0:
                    bounds_s[flow] = _maximum(programs[flow], left_s) * unit_s
            return bounds_s


def _maximum(program: Path, time_limit_s: float) -> float:
    import highspy

    solver = highspy.Highs()
    for option, value in (("output_flag", False), ("threads", 1), ("time_limit", time_limit_s)):
        solver.setOptionValue(option, value)
    if solver.readModel(str(program)) == highspy.HighsStatus.kError:
        raise HopcastError("HiGHS cannot read the linear program that DiscoDNC wrote")
    solver.run()
    if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        log.info("%s: %s", program.name, solver.modelStatusToString(solver.getModelStatus()))
        return math.nan
    return solver.getObjectiveValue()


def check_installation(settings: Dnc) -> Installation:
    """Find Java and DNC, and prove that they work: two flows at one FIFO server, against arithmetic."""
    installation = Installation.find(settings)
    graph = ServerGraph((Server(8, 1),), (Bucket(1, 2, (0,)), Bucket(4, 4, (0,))))
    try:
        found = installation.analyse([graph], FIFO_ANALYSES)[0].iloc[0].tolist()
    except HopcastError as error:
        raise HopcastError(
            f"DiscoDNC does not run with the class path {installation.class_path}. {error}"
        ) from None
    if found != [1 + 6 / 8, 1 + 4 / 8 + 2 / 4]:
        raise HopcastError(
            f"this DiscoDNC gives wrong FIFO bounds ({found}): use the commit in docs/bounds.md"
        )
    return installation
