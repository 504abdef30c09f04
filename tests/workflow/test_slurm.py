"""The default workflow on a real Slurm: `make test-slurm`."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from support import Checkout

pytestmark = pytest.mark.slurm


def test_the_default_workflow_on_one_node(tmp_path):
    path = f"{os.environ['PATH']}:/usr/sbin"
    missing = [
        name
        for name in ("slurmctld", "slurmd", "sbatch", "munged", "ip")
        if not shutil.which(name, path=path)
    ]
    assert not missing, "install Debian's slurm-wlm, munge and iproute2"
    assert os.geteuid() == 0, "slurmd has to run as root"
    cluster, local = Checkout.at(tmp_path / "cluster"), Checkout.at(tmp_path / "local")

    command = [
        Path(__file__).with_name("one_node_slurm.sh"),
        tmp_path,
        "snakemake",
        "--profile",
        "slurm",
        "all",
    ]
    run = subprocess.run(
        command, cwd=cluster.folder, env=cluster.environment(), capture_output=True, text=True, timeout=3600
    )
    assert run.returncode == 0, run.stderr[-5000:]

    jobs = (tmp_path / "jobs.txt").read_text().splitlines()
    assert 25 < len(jobs) < len(list((cluster.folder / "results").rglob("*.log"))) - 25, (
        "small jobs are grouped"
    )
    for job in jobs:
        assert re.search(r"JobState=COMPLETED .*TimeLimit=\d+ .*ProcCnt=[12] .*mem=\d", job), job

    local.snakemake("results/example/predictions.parquet")
    tables = [
        pd.read_parquet(checkout.folder / "results/example/predictions.parquet")
        for checkout in (cluster, local)
    ]
    pd.testing.assert_frame_equal(*tables, check_exact=True)
    assert (cluster.folder / "results/example/report.html").is_file()
