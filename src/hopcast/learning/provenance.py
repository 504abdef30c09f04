"""What a study's results were made with."""

import hashlib
import json
import platform
import re
import shutil
from collections.abc import Iterable, Mapping
from importlib.metadata import distributions
from pathlib import Path

from hopcast import __version__
from hopcast.config.study import Study
from hopcast.data.sources import BNNET_SAMPLES, BNNET_ZIPS, SIM2HW
from hopcast.files import StrPath, atomic
from hopcast.fingerprint import package_hash
from hopcast.programs import run_program


def _sha256(path: StrPath) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _downloads(study: Study) -> dict[str, Mapping[str, object]]:
    """The checksums that each download was held to."""
    names = {SIM2HW.name} if study.dataset.kind == "hvnet" else set()
    if study.dataset.kind == "bnnet":
        names = {part.source for part in study.dataset.parts.values()}
    files = [source for source in (SIM2HW, *BNNET_SAMPLES.values()) if source.name in names]
    zips = [source for source in BNNET_ZIPS.values() if source.name in names]
    pinned: dict[str, Mapping[str, object]] = {s.name: {"address": s.address, "md5": s.md5} for s in zips}
    return pinned | {source.name: {"address": source.address, "sha256": source.sha256} for source in files}


def _programs(study: Study) -> dict[str, list[str]]:
    """The lines in which the study's outside programs, as they are on PATH, state a version."""
    engines = {study.bound.engine, *(simulation.engine for simulation in study.simulations.values())}
    commands = {"omnet": ["opp_run", "-v"], "dnc": ["java", "-version"]}
    return {
        command[0]: re.findall(r"(?im)^.*\bversion\b.*\d.*$", run_program(command, timeout_s=60))
        for engine, command in commands.items()
        if engine in engines and shutil.which(command[0])
    }


def record_provenance(study: Study, device: str, files: Iterable[StrPath], path: StrPath) -> None:
    """`files` are the study's data and its predictions."""
    record = {
        "hopcast": {"version": __version__, "code_sha256": package_hash()},
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "device": device,
        "programs": _programs(study),
        "packages": dict(sorted((each.name.lower(), each.version) for each in distributions())),
        "config": {"studies": [study.model_dump(mode="json")]},
        "sha256": {str(file): _sha256(file) for file in files},
        "downloads": _downloads(study),
    }
    with atomic(path) as partial:
        partial.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
