"""The raw download and the OMNeT++ runs happen again only if what they work on has changed."""

import copy
import os
import re
import time

import pandas as pd
import pytest
import stand_in_cluster
from rsync_archive import needs_rsync, packet_rows, repeat_path, rsync_daemon, store_as_release_0_2
from support import Checkout, edited, needs_omnet

from hopcast.datasets.sim2hw_files import read_network

pytestmark = pytest.mark.workflow
FEATURES = "results/s/features/main/flows.parquet"
# Without the mirror, no rule may run that would reach for a public address.
ON_LOOPBACK = ["--allowed-rules", "download_raw_hvnet", "import_hvnet", "import_published_simulation"]
ON_LOOPBACK += ["gather_simulation", "build_features", "bound_networks", "gather_bounds"]


def study(dataset, simulate):
    return {
        "studies": [{"name": "s", "dataset": dataset, "simulate": simulate, "experiments": [{"name": "e"}]}]
    }


def jobs(output, rule):
    return len(re.findall(rf"^ *(?:local)?rule {rule}:", output, re.MULTILINE))


@needs_rsync
def test_raw_hvnet(sim2hw_data, tmp_path):
    checkout, archive = Checkout.at(tmp_path / "checkout"), tmp_path / "archive"
    checkout.snakemake("download_sim2hw", HOPCAST_MIRROR=str(sim2hw_data.parent))
    flows = read_network(sim2hw_data, "nw-0").flows
    packet_rows([1 / flow.packets_per_s for flow in flows]).to_csv(repeat_path(archive, 0, 1))
    repeat_path(archive, 33, 1).touch()
    config = study({"kind": "hvnet", "raw": True, "networks": ["nw-0", "nw-33"]}, {"engine": "published"})
    with rsync_daemon(archive, tmp_path) as address:
        config["data"] = {"hvnet_archive": address, "attempts": 1}
        checkout.snakemake(FEATURES, *ON_LOOPBACK, config=config, HOPCAST_MIRROR=None)

    features = pd.read_parquet(checkout.folder / FEATURES)
    assert len(features) == len(flows) and features[["p90_s", "max_s", "variance_s2"]].notna().all(axis=None)
    assert list(features["gamma_shape"]) == pytest.approx([1.2] * len(flows), rel=0.1)
    assert list(pd.read_parquet(checkout.folder / "results/s/tables/left_out.parquet")["network"]) == [
        "nw-33"
    ]

    with (
        edited(checkout.folder / "src/hopcast/tables/histogram.py"),
        edited(checkout.folder / "src/hopcast/datasets/raw_hvnet/reduce.py"),
    ):
        rules = checkout.would_run(FEATURES, config=config, HOPCAST_MIRROR=None)
    assert "import_hvnet" in rules and "download_raw_hvnet" not in rules
    # Even when forced, with the server gone, the job keeps what it has.
    checkout.snakemake(
        FEATURES, "--forcerun", "download_raw_hvnet", *ON_LOOPBACK, config=config, HOPCAST_MIRROR=None
    )
    assert (
        pd.read_parquet(checkout.folder / FEATURES).drop(columns="path").equals(features.drop(columns="path"))
    )


@needs_rsync
def test_raw_hvnet_that_release_0_2_reduced(sim2hw_data, tmp_path):
    """One network's packets were kept and the other's were not. Neither is downloaded again."""
    checkout = Checkout.at(tmp_path / "checkout")
    checkout.snakemake("download_sim2hw", HOPCAST_MIRROR=str(sim2hw_data.parent))
    rules = checkout.folder / "workflow/rules/data.smk"
    rules_today = rules.read_text()
    rules.write_text(rules_today.replace('        gap_order="time",\n', ""))
    downloads = checkout.folder / "results/downloads/hvnet"
    (downloads / "nw-1").mkdir(parents=True)
    for name in ("nw-0", "nw-1"):
        rows = packet_rows([1 / flow.packets_per_s for flow in read_network(sim2hw_data, name).flows], 500)
        store_as_release_0_2(rows, downloads / f"{name}.parquet")
    config = study({"kind": "hvnet", "raw": True, "networks": ["nw-0", "nw-1"]}, {"engine": "published"})
    gamma = "results/s/tables/gamma.parquet"
    with rsync_daemon(tmp_path, tmp_path) as address:
        config["data"] = {"hvnet_archive": address, "attempts": 1}
        options = {"config": config, "HOPCAST_MIRROR": None}
        reduced = [f"results/downloads/hvnet/{name}.parquet" for name in ("nw-0", "nw-1")]
        checkout.snakemake(*reduced, "--force", *ON_LOOPBACK, **options)  # Snakemake records the old rule
        rules.write_text(rules_today)
        rows.to_csv(downloads / "nw-1/latencies-pre-repeat2.pcap.latency-flows.csv")
        output = checkout.snakemake(gamma, *ON_LOOPBACK, **options)
    assert "rsync on" not in (tmp_path / "rsync.log").read_text()
    assert "the gaps of nw-0 in results/downloads/hvnet are not used" in output
    fits = pd.read_parquet(checkout.folder / gamma)
    assert list(fits["shape"] * fits["scale_s"] * fits["rate_bps"]) == pytest.approx(
        [3000] * len(fits), rel=0.2
    )
    assert checkout.would_run(gamma, **options) == set()


def test_a_new_installation_repeats_no_download_and_no_measurement(sim2hw_data, tmp_path):
    """Its files are newer, and its rules differ. An empty file stands for the measurement."""
    checkout = Checkout.at(tmp_path)
    config = study({"kind": "testbed", "measure": {"networks": 3}}, {})
    jobs_module = tmp_path / "src/hopcast/pipeline/costly_jobs.py"
    targets = ["results/s/measurements/tb-0.0.parquet", "results/downloads/sim2hw/network-configs/nw-0.json"]
    with edited(jobs_module):
        jobs_module.write_text(re.sub(r"measure_once\(.*", "Path(path).touch()", jobs_module.read_text()))
        checkout.snakemake(*targets, config=config, HOPCAST_MIRROR=str(sim2hw_data.parent))
    rules = tmp_path / "workflow/rules/data.smk"
    rules.write_text(
        rules.read_text().replace('"{params.command} {log:q}"', '"exec {params.command} {log:q}"')
    )
    later = time.time() + 60
    for path in [*tmp_path.glob("workflow/**/*.*"), *tmp_path.glob("src/**/*.py")]:
        if path.suffix == ".py":
            path.write_bytes(path.read_bytes() + b"# edited\n")
        os.utime(path, (later, later))
    assert checkout.would_run(*targets, config=config | {"data": {"attempts": 1}}) == set()
    longer = study({"kind": "testbed", "measure": {"networks": 3, "duration_s": 7}}, {})
    assert checkout.would_run(*targets, config=longer) == {"measure_network"}


OMNET = study({"kind": "generated", "networks": 3}, {"engine": "omnet", "duration_s": 0.01})
STATISTICS = "results/s/simulations/main/statistics.parquet"


def test_a_missing_omnet_stops_the_run_before_any_job(tmp_path):
    checkout = Checkout.at(tmp_path)
    output = checkout.snakemake(STATISTICS, config=OMNET, succeeds=False, INET_ROOT=None)
    assert re.search("opp_run is not on PATH|INET was not found", output) and "Traceback" not in output
    assert not (tmp_path / "results").exists()
    assert "import_generated" in checkout.would_run(STATISTICS, config=OMNET, INET_ROOT=None)


def test_a_missing_dnc_stops_the_run_before_any_job(tmp_path):
    config = study({"kind": "generated"}, {})
    config["studies"][0]["bound"] = {"engine": "dnc"}
    output = Checkout.at(tmp_path).snakemake("all", config=config, succeeds=False, HOPCAST_DNC_CLASSPATH=None)
    assert re.search("java is not on PATH|DiscoDNC was not found", output) and "Traceback" not in output
    assert not (tmp_path / "results").exists()


def test_on_a_cluster_the_job_looks_for_its_program(tmp_path):
    checkout = Checkout.at(tmp_path)
    stand_in_cluster.install(checkout)
    script = tmp_path / "workflow/scripts/bound_networks.py"
    real_script = script.read_text()
    checkout.make_scripts_write_empty_files()
    script.write_text(real_script)
    config = study({"kind": "generated"}, {})
    config["studies"][0]["bound"] = {"engine": "dnc"}
    options = {"config": config, "succeeds": False, "warm": False, "HOPCAST_DNC_CLASSPATH": None}
    checkout.snakemake("bound", *stand_in_cluster.OPTIONS, "--force-use-threads", **options)
    log = (tmp_path / "results/s/logs/bound_networks/0.log").read_text()
    assert re.search("java is not on PATH|DiscoDNC was not found", log)


@needs_omnet
def test_live_omnet_reruns_only_for_other_text(tmp_path):
    checkout = Checkout.at(tmp_path / "a checkout")
    assert jobs(checkout.snakemake(STATISTICS, config=OMNET), "run_omnet") == 3
    assert pd.read_parquet(checkout.folder / STATISTICS).attrs["source"] == "OMNeT++/INET"
    assert not list(checkout.folder.rglob("*.vec"))

    for module in (
        "tables/histogram",
        "network/model",
        "simulate/omnet/model_text",
        "simulate/omnet/execute",
    ):
        with (checkout.folder / f"src/hopcast/{module}.py").open("a") as file:
            file.write("# edited\n")
    output = checkout.snakemake(STATISTICS, config=OMNET)
    assert "checkpoint write_omnet_models" in output and jobs(output, "tabulate_omnet") == 1
    assert jobs(output, "run_omnet") == 0

    more = copy.deepcopy(OMNET)
    more["studies"][0]["dataset"]["networks"] = 4
    assert jobs(checkout.snakemake(STATISTICS, config=more), "run_omnet") == 1
    with edited(checkout.folder / "omnet/omnetpp.ini.j2"):
        assert jobs(checkout.snakemake(STATISTICS, config=more), "run_omnet") == 4
