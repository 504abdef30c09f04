"""Listing and copying with whichever rsync is installed. macOS has rsync 2.6.9 or openrsync."""

import os
import re
from pathlib import Path

from hopcast.base.errors import HopcastError
from hopcast.base.programs import require, run_program
from hopcast.config.downloads import Data
from hopcast.datasets.downloads.attempts import PassingError, keep_trying

MIRROR_NAME = "hvnet"
# The archive is public. Its published password is the number of its record.
PUBLIC_PASSWORD = "m1638129"
# Type, size, date, time and name. Since 3.1, rsync puts commas into a size.
_LISTED = re.compile(r"^([-d])[-a-zA-Z]{9}\S* +([\d,]*) \S+ \S+ (.+)$", re.MULTILINE)


def _knows(option: str) -> bool:
    """Any rsync refuses an option that it does not know before it gets to `--version`."""
    try:
        run_program(["rsync", option, "--version"])
    except HopcastError:
        return False
    return True


def _run(options: list[str], paths: list[str], settings: Data, part: Path | None = None) -> str:
    require("rsync", "The raw HVNet data needs it.")
    timeout_s = max(1, round(settings.timeout_s))
    options = ["--no-motd", "--copy-links", f"--timeout={timeout_s}", *options]
    if unknown := [option for option in options if not _knows(option)]:
        raise HopcastError(
            f"the rsync on PATH does not know {' '.join(unknown)}, which the raw HVNet data needs. "
            "Install rsync 3; on macOS, `brew install rsync` does that."
        )
    if not settings.mirror_folder and _knows(f"--contimeout={timeout_s}"):
        options.append(f"--contimeout={timeout_s}")
    environment = os.environ | {"RSYNC_PASSWORD": PUBLIC_PASSWORD, "LC_ALL": "C"}

    def attempt() -> str:
        try:
            return run_program(["rsync", *options, *paths], environment=environment)
        except HopcastError as error:
            raise PassingError(str(error)) from None

    try:
        return keep_trying(attempt, 1 if settings.mirror_folder else settings.attempts, part)
    except PassingError as error:
        raise HopcastError(
            f"cannot download the raw HVNet data: {error}. Connect to the network, or set HOPCAST_MIRROR (or "
            f"data.mirror in the config) to a folder that holds {MIRROR_NAME}/data/. A new run resumes."
        ) from None


def file_sizes(folder: str, settings: Data) -> dict[str, int]:
    """The bytes of each file below an address, by its path there."""
    listing = _run(["--list-only", "--recursive"], [f"{folder}/"], settings)
    if not (entries := _LISTED.findall(listing)):  # even an empty folder lists itself
        raise HopcastError(f"rsync's listing of {folder} has an unknown form: {listing[:200]!r}")
    return {name: int(size.replace(",", "") or 0) for kind, size, name in entries if kind == "-"}


def copy(address: str, path: Path, settings: Data) -> None:
    """Fetch what `path` still lacks. rsync compares the part that is there, and mends it where it differs."""
    _run(
        ["--inplace", "--no-whole-file", "--ignore-times", "--chmod=u+rw"],
        [address, str(path)],
        settings,
        path,
    )
