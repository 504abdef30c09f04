"""Running an outside program."""

import re
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath
from hopcast.base.logs import log


class ProgramTimeoutError(HopcastError):
    """The program was stopped."""


def require(program: str, advice: str) -> None:
    if not shutil.which(program):
        raise HopcastError(f"{program} is not on PATH. {advice}")


def run_program(
    command: Sequence[StrPath],
    folder: StrPath | None = None,
    timeout_s: float | None = None,
    environment: Mapping[str, str] | None = None,
) -> str:
    """Returns what it printed. A failure or a time-out is a HopcastError with the program's last words."""
    name = Path(command[0]).name
    log.info("running %s", " ".join(map(str, command)))
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            timeout=timeout_s,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        raise ProgramTimeoutError(f"{name} did not finish in {timeout_s:g} s") from None
    except FileNotFoundError:
        raise HopcastError(f"{name} is not on PATH") from None
    log.info("%s", done.stdout)
    if done.returncode < 0:
        cause = signal.strsignal(-done.returncode)
        raise HopcastError(
            f"{name} was ended by signal {-done.returncode} ({cause}). It may need more memory."
        )
    if done.returncode:
        lines = done.stdout.strip().splitlines()
        last_words = " ".join(
            [line for line in lines if re.search("error|exception", line, re.IGNORECASE)][:3] or lines[-3:]
        )
        raise HopcastError(f"{name} failed with status {done.returncode}: {last_words}")
    return done.stdout
