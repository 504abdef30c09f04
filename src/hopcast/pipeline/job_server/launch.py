"""Starting and ending a server, from the process whose jobs use it."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from hopcast.config.root import Config
from hopcast.pipeline.job_server.forks import record_of

# Fewer jobs import less than the server does.
LEAST_JOBS = 10
# Snakemake sets these for a job with one thread. The libraries read them when they are imported.
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")}
# The longest path of a socket, on any system.
MOST_ADDRESS_BYTES = 100
SERVER_COMMAND = (sys.executable, "-P", "-m", "hopcast.pipeline.job_server.server")


@dataclass(frozen=True)
class JobServer:
    folder: Path

    @property
    def address(self) -> Path:
        return self.folder / "socket"

    @property
    def python(self) -> Path:
        """The program to start in the place of Python."""
        return self.folder / "python"

    def fork_of(self, client_id: int) -> int | None:
        """Return the id of the process that runs this one's script, if it is a client."""
        with suppress(OSError):
            return int(record_of(self.address, client_id).readlink().name)
        return None


def is_worth_a_server(config: Config, script_jobs: int) -> bool:
    """Whether a local run should have one. With these libraries, only Linux forks safely, and CUDA never."""
    is_safe = sys.platform == "linux" and config.training.device == "cpu"
    return is_safe and script_jobs >= LEAST_JOBS and os.environ.get("HOPCAST_JOB_SERVER") != "off"


def write_program(path: Path, command: Sequence[str | Path]) -> None:
    """Write a program that runs the command, with its own arguments after it."""
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n', encoding="utf-8")
    path.chmod(0o700)


@contextmanager
def job_server(
    command: Sequence[str | Path] = SERVER_COMMAND, variables: Mapping[str, str] | None = None
) -> Iterator[JobServer | None]:
    """Run a server during the block. It is None if the folder for temporary files cannot hold one."""
    with TemporaryDirectory(prefix="hopcast-") as folder:
        server = JobServer(Path(folder))
        client = Path(__file__).with_name("client.py")
        write_program(server.python, [sys.executable, "-I", "-S", client, server.address])
        # Snakemake does not quote the path of Python.
        is_plain = shlex.quote(folder) == folder and len(bytes(server.address)) <= MOST_ADDRESS_BYTES
        if not (is_plain and os.access(server.python, os.X_OK)):
            yield None
            return
        environment = {**os.environ, **ONE_THREAD, **(variables or {})}
        with subprocess.Popen(
            [*command, server.address], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        ) as process:
            assert process.stdout
            yield server if process.stdout.readline() == b"ready\n" else None
