"""What `make` checks before it installs anything."""

import os
import runpy
import shutil
import subprocess
import sys
import tomllib

import pytest
from packaging.specifiers import SpecifierSet
from support import ROOT

CHECK = runpy.run_path(ROOT / "envs" / "check_python.py")
FINE = CHECK["Python"]((3, 13), True, "Linux", "x86_64", (2, 36), can_compile=True, has_pip=True)


def obstacle(**differences):
    return CHECK["obstacle"](FINE._replace(**differences), "")


@pytest.mark.parametrize("minor", range(9, 17))
def test_make_and_pip_accept_the_same_versions(minor):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    accepted = f"3.{minor}.1" in SpecifierSet(project["requires-python"])
    assert accepted == (obstacle(version=(3, minor)) == "") == (11 <= minor <= 14)


@pytest.mark.parametrize(
    ("differences", "cause"),
    [
        ({"system": "Darwin", "release": (15, 1)}, "Darwin x86_64 (macOS 15.1)"),
        ({"system": "Darwin", "machine": "arm64", "release": (13, 6)}, "(macOS 13.6)"),
        ({"release": (2, 17)}, "(glibc 2.17)"),
        ({"release": ()}, "needs torch"),
        ({"system": "Windows", "machine": "AMD64", "release": ()}, "WSL"),
        ({"standard_build": False}, "free-threaded"),
        ({"has_pip": False}, "python3-venv"),
        ({"version": (3, 14), "can_compile": False}, "C compiler"),
    ],
)
def test_a_refusal_names_its_cause(differences, cause):
    assert cause in obstacle(**differences)


def test_what_can_install_is_accepted():
    assert obstacle(can_compile=False) == ""
    assert obstacle(machine="aarch64") == ""
    assert obstacle(system="Darwin", machine="arm64", release=(14, 0)) == ""
    assert CHECK["obstacle"](CHECK["this_python"]()._replace(can_compile=True), "") == ""


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_refuses_before_it_creates_the_environment(tmp_path):
    shutil.copytree(ROOT / "envs", tmp_path / "envs")
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "sitecustomize.py").write_text("import platform\nplatform.machine = lambda: 'riscv64'\n")
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "PIP_NO_INDEX": "1"}
    command = ["make", "run", f"PYTHON={sys.executable}"]
    made = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert made.returncode and "riscv64" in made.stderr
    assert not (tmp_path / ".venv").exists()
