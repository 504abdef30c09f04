"""`--sdm conda`, with a real conda: `make test-conda`. SNAKEMAKE_CONDA_PREFIX keeps the environment."""

import os
import shutil

import pandas as pd
import pytest
from rsync_archive import needs_rsync, packet_rows, repeat_path, rsync_daemon
from support import Checkout, edited, needs_dnc

pytestmark = [pytest.mark.conda, pytest.mark.skipif(not shutil.which("conda"), reason="needs conda")]
CONDA = ["--sdm", "conda"]
STUDY = {"name": "s", "dataset": {"kind": "generated", "networks": 3}, "experiments": [{"name": "e"}]}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return Checkout.at(tmp_path_factory.mktemp("conda"))


@pytest.fixture(scope="module")
def options(checkout, tmp_path_factory):
    """Outside the environment, `java` and `rsync` fail."""
    folder = tmp_path_factory.mktemp("broken")
    for name in ("java", "rsync"):
        (folder / name).symlink_to(shutil.which("false"))
    path = f"{folder}{os.pathsep}{checkout.environment()['PATH']}"
    return {"warm": False, "PATH": path, "HOPCAST_MIRROR": None}


@needs_rsync
def test_rsync_comes_from_the_environment_and_a_new_one_repeats_no_download(checkout, options, tmp_path):
    reduced = "results/downloads/hvnet/nw-0.parquet"
    tables = "results/s/tables/networks.parquet"
    packet_rows([1e-3, 2e-3]).to_csv(repeat_path(tmp_path / "archive", 0, 1))
    with rsync_daemon(tmp_path / "archive", tmp_path) as address:
        config = {"studies": [STUDY], "data": {"hvnet_archive": address, "attempts": 1}}
        checkout.snakemake(reduced, tables, *CONDA, config=config, **options)
    assert len(pd.read_parquet(checkout.folder / reduced)) == 2
    assert checkout.would_run(reduced, tables, *CONDA, config=config, **options) == set()
    assert checkout.would_run(reduced, tables, config=config, **options) == {"import_generated"}
    with edited(checkout.folder / "envs/hopcast.yaml"):
        assert checkout.would_run(reduced, tables, *CONDA, config=config, **options) == {"import_generated"}


@needs_dnc
def test_java_comes_from_the_environment(checkout, options):
    config = {"studies": [STUDY | {"bound": {"engine": "dnc"}}]}
    assert "java failed" in checkout.snakemake("bound", config=config, succeeds=False, **options)
    checkout.snakemake("bound", *CONDA, config=config, **options)
    assert pd.read_parquet(checkout.folder / "results/s/bounds.parquet")["tma_s"].notna().all()
