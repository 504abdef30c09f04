"""`hopcast run`: Snakemake on the workflow that comes with the package."""

import os
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

from hopcast.config.files import PIPELINE


def snakemake_arguments(given: Sequence[str]) -> list[str]:
    """`--profile slurm` and `config/NAME.yaml` mean the package's, unless this directory has its own."""
    arguments = (
        [] if any(each.startswith(("--profile", "--executor")) for each in given) else ["--cores", "all"]
    )
    arguments += ["--snakefile", str((PIPELINE / "Snakefile").resolve())]
    for before, word in pairwise(["", *given]):
        option, equals, value = word.rpartition("=") if word.startswith("--") else ("", "", word)
        is_ours = (option or before, value) == ("--profile", "slurm") or value.startswith("config/")
        if is_ours and not Path(value).exists() and (PIPELINE / value).exists():
            value = str((PIPELINE / value).resolve())
        arguments.append(option + equals + value)
    return arguments


def run_workflow(given: Sequence[str]) -> NoReturn:
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *snakemake_arguments(given)])
