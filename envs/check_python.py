"""Refuse a Python that cannot install the pinned packages. The Makefile runs this before it installs any.

Old Pythons must be able to run this file, so it uses no syntax newer than that of 3.6.
"""

import os
import platform
import shutil
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

OLDEST = (3, 11)
NEWEST = (3, 14)
# Snakemake needs `immutables`, which pip must compile for any newer Python.
NEWEST_WITH_ALL_WHEELS = (3, 13)
# Where torch has wheels, with the oldest glibc or macOS that they run on.
OLDEST_RELEASES = {("Linux", "x86_64"): (2, 28), ("Linux", "aarch64"): (2, 28), ("Darwin", "arm64"): (14,)}


class Python(NamedTuple):
    version: tuple
    standard_build: bool
    """CPython for 64 bits, and not its free-threaded build."""
    system: str
    machine: str
    release: tuple
    """Of glibc or macOS. Empty on other systems."""
    can_compile: bool
    has_pip: bool


def this_python() -> Python:
    release = platform.mac_ver()[0]
    if platform.libc_ver()[0] == "glibc":
        release = platform.libc_ver()[1]
    compiler = (os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc").split()[0]
    headers = Path(sysconfig.get_path("include"), "Python.h")
    in_environment = sys.prefix != sys.base_prefix
    has_compiled = in_environment and find_spec("immutables") is not None
    return Python(
        version=sys.version_info[:2],
        standard_build=platform.python_implementation() == "CPython"
        and sys.maxsize > 2**32
        and not sysconfig.get_config_var("Py_GIL_DISABLED"),
        system=platform.system(),
        machine=platform.machine(),
        release=tuple(int(part) for part in release.split(".") if part.isdecimal()),
        can_compile=has_compiled or (shutil.which(compiler) is not None and headers.is_file()),
        has_pip=find_spec("ensurepip") is not None or (in_environment and find_spec("pip") is not None),
    )


def dotted(version: tuple) -> str:
    return ".".join(map(str, version))


def obstacle(python: Python, how_to_choose: str) -> str:
    """Why the installation would fail, and what to do. Empty if nothing stands in its way."""
    if not OLDEST <= python.version <= NEWEST:
        return (
            f"hopcast needs Python {dotted(OLDEST)} to {dotted(NEWEST)}, "
            f"and this is {dotted(python.version)}. {how_to_choose}"
        )
    oldest_release = OLDEST_RELEASES.get((python.system, python.machine))
    if oldest_release is None or python.release < oldest_release:
        found = f"{python.system} {python.machine}"
        if python.release:
            found += f" ({'macOS' if python.system == 'Darwin' else 'glibc'} {dotted(python.release)})"
        return (
            "hopcast needs torch, which installs on Linux with glibc 2.28 or newer (x86-64 or Arm, also in "
            f"WSL) and on macOS 14 or newer with an arm64 Python. This Python runs on {found}."
        )
    if not python.standard_build:
        return f"hopcast needs the standard 64-bit CPython, not PyPy or a free-threaded one. {how_to_choose}"
    if not python.has_pip:
        return "This Python cannot create an environment with pip. On Debian or Ubuntu, install python3-venv."
    if python.version > NEWEST_WITH_ALL_WHEELS and not python.can_compile:
        return (
            f"On Python {dotted(python.version)}, one of Snakemake's packages must be compiled. Install a C "
            "compiler and Python's headers (on Debian or Ubuntu, gcc and python3-dev), or use Python "
            f"{dotted(NEWEST_WITH_ALL_WHEELS)}. {how_to_choose}"
        )
    return ""


def main() -> None:
    how_to_choose = f"To choose another, run `make PYTHON=/path/to/python{dotted(NEWEST_WITH_ALL_WHEELS)}`."
    if Path(sys.prefix).resolve() == Path(".venv").resolve():
        how_to_choose += " Delete .venv first, which has this one."
    message = obstacle(this_python(), how_to_choose)
    if message:
        sys.exit(message)


if __name__ == "__main__":
    main()
