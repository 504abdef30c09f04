"""The plan of the jobs that an upgrade must not repeat: downloads, measurements and OMNeT++ runs.

Snakemake repeats a `script:` rule whenever the script's file is newer than its output, as it is after any
new installation. So these rules run `hopcast.pipeline.costly_jobs` as a command.
"""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hopcast.base.programs import require
from hopcast.datasets.downloads.public_files import BNNET_SOURCES, RAW_HVNET, SIM2HW
from hopcast.datasets.testbed import MEASUREMENT_FILE, Measuring, TestbedDataset
from hopcast.pipeline import paths
from hopcast.pipeline.planned_job import Job, plain

MEASUREMENT = f"{paths.STUDY}/{MEASUREMENT_FILE}"
Call = tuple[str, dict[str, Any]]
"""A function of `costly_jobs`, with its arguments."""


def command(python: str, call: Call) -> str:
    function, arguments = call
    return shlex.join([python, "-P", "-m", "hopcast.pipeline.costly_jobs", function, json.dumps(arguments)])


def download(job: Job) -> Call:
    return "download", {"name": job.wildcards.get("source", SIM2HW.name), "data": plain(job.config.data)}


def download_address(job: Job) -> str:
    return BNNET_SOURCES[job.wildcards["source"]].address


def reduce_raw_hvnet(job: Job) -> Call:
    arguments = {
        "network": job.wildcards["network"],
        "path": job.path(RAW_HVNET),
        "data": plain(job.config.data),
    }
    return "reduce_raw_hvnet", arguments


def measurement_settings(job: Job) -> dict[str, Any]:
    assert isinstance(job.dataset, TestbedDataset)
    return plain(job.dataset.measure or Measuring(), include={"seed", "duration_s"})


def measure(job: Job) -> Call:
    run = {
        "name": job.wildcards["network"],
        "repeat": int(job.wildcards["repeat"]),
        "path": job.path(MEASUREMENT),
    }
    return "measure", run | measurement_settings(job)


def run_omnet(job: Job) -> Call:
    folder = f"{job.path(paths.OMNET_MODELS)}/{job.wildcards['network']}"
    return "run_omnet", {
        "folder": folder,
        "path": job.path(paths.OMNET_RUN),
        "omnet": plain(job.config.omnet),
    }


def omnet_runs(job: Job) -> list[str]:
    """The runs of the models that have been written."""
    networks = Path(job.path(paths.OMNET_MODELS), "networks.txt").read_text(encoding="utf-8").split()
    return job.paths(paths.OMNET_RUN, network=networks)


def check_programs(planned: Sequence[tuple[str, Job]]) -> None:
    """Refuse a run whose jobs, given with their rules' names, would miss an outside program.

    Pass only the jobs that will have this process's PATH. Each job repeats the check where it runs.
    """
    jobs = dict(planned)
    if job := jobs.get("write_omnet_models") or jobs.get("run_omnet"):
        from hopcast.simulate.omnet.omnet_runs import check_installation

        check_installation(job.config.omnet)
    bounding = [job for rule, job in planned if rule == "bound_networks" and job.study.bound.engine == "dnc"]
    if bounding:
        from hopcast.bounds import dnc

        dnc.check_installation(bounding[0].config.dnc)
    if "download_raw_hvnet" in jobs:
        require("rsync", "The raw HVNet data needs it.")
