"""Running a model through opp_run, and reducing its vectors to histograms."""

import hashlib
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath
from hopcast.base.logs import log
from hopcast.base.programs import require, run_program
from hopcast.config.installations import Omnet
from hopcast.simulate.omnet.model_text import INI_FILE, NED_FILE
from hopcast.tables.histogram import PS_PER_S, LatencyHistograms
from hopcast.tables.histogram_table import HISTOGRAMS

SOURCE = "OMNeT++/INET"
_ADVICE = "Install OMNeT++ 6.0 and source its setenv, or use the built-in engine (docs/simulation.md)."


@dataclass(frozen=True)
class Installation:
    inet: Path
    timeout_s: float

    @classmethod
    def find(cls, settings: Omnet) -> "Installation":
        require("opp_run", _ADVICE)
        require("opp_scavetool", _ADVICE)
        if (inet := settings.inet_folder) is None:
            raise HopcastError(
                "INET was not found: set INET_ROOT, or omnet.inet_root in the config, to its folder"
            )
        if not any((inet / "src").glob("libINET.*")):
            raise HopcastError(
                f"{inet} has no src/libINET: it is not INET's folder, or INET is not built (release)"
            )
        return cls(inet.resolve(), settings.timeout_s)

    def opp_run(self, folder: StrPath, *options: str) -> str:
        """Run the model in `folder`, which gets run.vec and run.sca."""
        source = self.inet / "src"
        exclusions = self.inet / ".nedexclusions"
        # An INET that was built in part lists the NED packages that it lacks.
        excluded = ";".join(exclusions.read_text().split()) if exclusions.is_file() else ""
        command = ["opp_run", "-u", "Cmdenv", "-l", f"{source}/INET", "-n", f".;{source}", "-x", excluded]
        return run_program([*command, *options, INI_FILE], folder, self.timeout_s)

    def export(self, folder: Path, file: str, selection: str, style: str) -> Path:
        options = ["-f", selection, "-F", style, "-x", "precision=16", "-o", "export.csv"]
        (folder / "export.csv").unlink(missing_ok=True)
        run_program(["opp_scavetool", "x", file, *options], folder, self.timeout_s)
        return folder / "export.csv"


def applications(ini: str, kind: str) -> list[str]:
    """The modules of the sources (UdpBasicApp) or sinks (UdpSink), in the order of the flows."""
    return [f"Network.{path}" for path in re.findall(rf'^\*\.(\S+)\.typename = "{kind}"$', ini, re.MULTILINE)]


def read_scalars(path: StrPath) -> "pd.Series[float]":
    """opp_scavetool's CSV-R, by module and name."""
    rows = pd.read_csv(path)
    return rows[rows["type"] == "scalar"].set_index(["module", "name"])["value"]


def record_vector(path: StrPath, flow: int, histograms: LatencyHistograms) -> None:
    """One vector in opp_scavetool's CSV-S: a title, then rows of time and value."""
    with pd.read_csv(
        path, header=None, skiprows=1, usecols=[1], dtype=np.float64, chunksize=1 << 20
    ) as chunks:
        for chunk in chunks:
            latencies_ps = np.rint(chunk.iloc[:, 0].to_numpy() * PS_PER_S).astype(np.int64)
            histograms.record(np.full(len(chunk), flow, np.int32), latencies_ps)


def reduce_results(installation: Installation, folder: Path) -> pd.DataFrame:
    """Rows of the histograms table. Each vector is exported alone, so that memory stays small."""
    ini = (folder / INI_FILE).read_text(encoding="ascii")
    scalars = read_scalars(installation.export(folder, "run.sca", "module =~ **.app[*]", "CSV-R"))
    sent = [int(scalars[module, "packetSent:count"]) for module in applications(ini, "UdpBasicApp")]
    histograms = LatencyHistograms(len(sent))
    for flow, sink in enumerate(applications(ini, "UdpSink")):
        if received := scalars[sink, "packetReceived:count"]:
            record_vector(
                installation.export(folder, "run.vec", f'module =~ "{sink}"', "CSV-S"), flow, histograms
            )
        if histograms.counts[flow] != received:
            raise HopcastError(
                f"OMNeT++ recorded {histograms.counts[flow]} delays at {sink}, not {received:.0f}"
            )
    if sum(sent) and not histograms.counts.any():
        raise HopcastError("OMNeT++ delivered no packet at all: this INET does not run hopcast's model")
    return histograms.to_frame().assign(packets_sent=sent)


def run_model(installation: Installation, model: Path, scratch: StrPath | None = None) -> pd.DataFrame:
    """Run the model in folder `model`. The vectors live in a new folder under `scratch`, and are deleted."""
    with tempfile.TemporaryDirectory(prefix="omnet-", dir=scratch) as folder:
        for name in (NED_FILE, INI_FILE):
            shutil.copyfile(model / name, Path(folder, name))
        installation.opp_run(folder)
        return reduce_results(installation, Path(folder))


def update_histograms(settings: Omnet, model: Path, path: Path) -> None:
    """Simulate, unless `path` already holds the result of this very NED and ini text."""
    digest = hashlib.sha256(
        b"".join((model / name).read_bytes() for name in (NED_FILE, INI_FILE))
    ).hexdigest()
    if path.is_file() and HISTOGRAMS.read(path).attrs["model_sha256"] == digest:
        log.info("the model is unchanged")
        path.touch()
        return
    scratch = path.with_suffix("")
    shutil.rmtree(scratch, ignore_errors=True)  # the vectors of a run that was killed
    scratch.mkdir(parents=True)
    frame = run_model(Installation.find(settings), model, scratch)
    scratch.rmdir()
    HISTOGRAMS.write(frame, path, source=SOURCE, model_sha256=digest)
