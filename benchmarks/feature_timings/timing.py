"""What a feature takes through the command or the API, and what a stage of a study takes in the workflow."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from feature_timings.features import Call

HOPCAST = Path(sys.executable).with_name("hopcast")
# Status 1 says that an SLO is not confirmed.
_ANSWERED = (0, 1)


class Usage(NamedTuple):
    cpu_s: float
    peak_kb: float


def _run(command: Sequence[str | Path], folder: Path, statuses: Sequence[int] = (0,)) -> tuple[Usage, str]:
    """Return what the command and its children took, and what it printed."""
    file = folder / "usage.txt"
    wrapped = [sys.executable, "-S", Path(__file__).with_name("usage.py"), file, *command]
    done = subprocess.run(wrapped, cwd=folder, capture_output=True, text=True, check=True)
    status, cpu_s, peak_kb = map(float, file.read_text().split())
    if status not in statuses:
        raise RuntimeError(f"{' '.join(map(str, command))} ended with status {status:.0f}:\n{done.stderr}")
    return Usage(cpu_s, peak_kb), done.stdout


def arguments(call: Call) -> Iterator[str]:
    """Yield the command line that asks what the call of the API asks."""
    yield from (call.function, call.network)
    for keyword, given in call.options.items():
        for value in given if isinstance(given, list) else [given]:
            if keyword.endswith("_s"):
                yield from (f"--{keyword.removesuffix('_s').replace('_', '-')}", f"{value} s")
            else:
                yield from (f"--{keyword.replace('_', '-')}", str(value))


def through_command(folder: Path, call: Call) -> Usage:
    """Its start-up counts."""
    return _run([HOPCAST, *arguments(call)], folder, _ANSWERED)[0]


def through_api(calls: Sequence[tuple[Path, Call]]) -> list[Usage]:
    """They share one process, so only the first pays for imports, and each peak is the highest so far."""
    listed = [
        (str(folder), call.function, {"network": call.network, **call.options}) for folder, call in calls
    ]
    _, text = _run(
        [sys.executable, "-P", Path(__file__).with_name("api_calls.py"), json.dumps(listed)], calls[0][0]
    )
    return [Usage(*map(float, line.split())) for line in text.splitlines()]


def through_workflow(folder: Path, config: Path, target: str) -> Usage:
    """The time is that of Snakemake and all jobs, and the peak is that of the largest."""
    return _run([HOPCAST, "run", target, "--cores", "1", "--configfile", config], folder)[0]
