"""What a study's results were made with."""

import json
import platform
import re
import shutil
from collections.abc import Iterable, Mapping
from importlib.metadata import distributions

from hopcast import __version__
from hopcast.base.files import StrPath, atomic
from hopcast.base.programs import run_program
from hopcast.config.study import Study
from hopcast.pipeline.checksums import sha256_of
from hopcast.pipeline.fingerprint import package_hash


def _programs(study: Study) -> dict[str, list[str]]:
    """The lines in which the study's outside programs, as they are on PATH, state a version."""
    engines = {study.bound.engine, *(simulation.engine for simulation in study.simulations.values())}
    commands = {"omnet": ["opp_run", "-v"], "dnc": ["java", "-version"]}
    return {
        command[0]: re.findall(r"(?im)^.*\bversion\b.*\d.*$", run_program(command, timeout_s=60))
        for engine, command in commands.items()
        if engine in engines and shutil.which(command[0])
    }


def _packages() -> dict[str, str]:
    """The version that an import finds. A job under conda has Snakemake's packages behind its own."""
    versions: dict[str, str] = {}
    for package in distributions():
        versions.setdefault(package.name.lower(), package.version)
    return dict(sorted(versions.items()))


def record_provenance(
    study: Study, device: str, files: Iterable[StrPath], features: Mapping[str, list[str]], path: StrPath
) -> None:
    """Write the record. `files` are the data and predictions, and `features` each experiment's folders."""
    record = {
        "hopcast": {"version": __version__, "code_sha256": package_hash()},
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "device": device,
        "programs": _programs(study),
        "packages": _packages(),
        "config": {"studies": [study.model_dump(mode="json")]},
        "sha256": {str(file): sha256_of(file) for file in files},
        "features": features,
        "downloads": study.dataset.downloads,
    }
    with atomic(path) as partial:
        partial.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
