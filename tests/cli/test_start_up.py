"""A command imports only the large libraries that its input needs."""

import subprocess
import sys

import pytest

NETWORK = """
links: [{nodes: [a, b], rate: 10 Mbit/s}]
flows: [{path: [a, b], name: call, rate: 100 kbit/s, packet_size: 200 B, slo: {p99: 50 ms}}]
"""
NEVER_NEEDED = {"torch", "matplotlib", "jinja2", "highspy", "dpkt", "scipy.optimize", "scipy.stats"}
# numba loads this with its compiler, which finished kernels do not need.
COMPILER = "numba.np.polynomial"
COMMAND = """
import atexit, sys
from hopcast.cli.main import main
atexit.register(lambda: print(*sys.modules))
main()
"""


def modules_after(code, *arguments, status=0):
    ended = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert ended.returncode == status, ended.stderr
    return set(ended.stdout.splitlines()[-1].split())


@pytest.mark.parametrize(
    ("command", "unneeded"),
    [
        ("predict", {"networkx", "pyarrow.parquet", "scipy.sparse", COMPILER}),
        ("plan", {"networkx", "pyarrow.parquet", COMPILER}),
        ("simulate", {"networkx", "pyarrow.parquet", "scipy.sparse", COMPILER}),
        ("bound", {"numba", "pyarrow.parquet", "scipy"}),
    ],
)
def test_a_small_network_loads_no_library_that_it_does_not_need(hopcast, tmp_path, command, unneeded):
    (path := tmp_path / "small.yaml").write_text(NETWORK)
    status = 1 if command == "plan" else 0  # the only link fails
    hopcast(command, path, status=status)  # compiles the kernels
    assert not modules_after(COMMAND, command, path, status=status) & (NEVER_NEEDED | unneeded)


def test_the_api_loads_no_engine_before_a_call():
    loaded = modules_after("import sys, hopcast.api; print(*sys.modules)")
    assert not loaded & (NEVER_NEEDED | {"numba", "networkx", "scipy"})
