# The validated config, and the functions that give each rule its slice of it.

import math
import os
import re
from hashlib import sha256
from importlib.util import find_spec
from itertools import permutations
from pathlib import Path

from snakemake.exceptions import WorkflowError

from hopcast.config.base import NAME_PATTERN
from hopcast.config.experiment import BASELINES
from hopcast.config.figures import (
    BOUNDS_FIGURES,
    COMPLEXITY_FIGURES,
    ERROR_FIGURES,
    FEATURED_FIGURES,
    INTERVAL_FIGURES,
)
from hopcast.config.load import load_config
from hopcast.config.models import MAIN_SIMULATION, NO_SIMULATION, NeuralSettings
from hopcast.data.sources import BNNET_SAMPLES, BNNET_ZIPS, SIM2HW
from hopcast.errors import HopcastError
from hopcast.fingerprint import SOURCE_ROOT, code_hash, data_hash
from hopcast.programs import require
from hopcast.shipped_models import model_path

try:
    CONFIG = load_config(config, workflow.configfiles)
except HopcastError as error:
    raise WorkflowError(str(error)) from None

ROOT = Path(workflow.basedir)
PACKAGE = SOURCE_ROOT / "hopcast"
ENVIRONMENT = str(ROOT / "envs" / "hopcast.yaml")
STUDIES = [study.name for study in CONFIG.studies]
# Their tables hold all networks at once. Those of the others come in shards.
WHOLE_STUDIES = [study.name for study in CONFIG.studies if study.dataset.kind != "bnnet"]


def one_of(names):
    """A wildcard constraint that matches these names and, if there are none, nothing."""
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    study=one_of(STUDIES),
    simulation=NAME_PATTERN,
    network=NAME_PATTERN,
    experiment=NAME_PATTERN,
    model=NAME_PATTERN,
    part=NAME_PATTERN,
    fold=r"\d+|all",
    export=NAME_PATTERN,
    seed=r"\d+",
    shard=r"\d+",
    round=r"\d+",
    trial=r"\d+",


def check_programs(jobs):
    """Stop before the first job if a planned one would miss its outside program."""
    planned_rules = {job.rule.name for job in jobs}
    bound_engines = {
        study_of(job.wildcards).bound.engine for job in jobs if job.rule.name == "bound_networks"
    }
    try:
        if planned_rules & {"write_omnet_models", "run_omnet"}:
            from hopcast.simulate.omnet.networks import check_installation

            check_installation(CONFIG.omnet)
        if "dnc" in bound_engines:
            from hopcast.bounds import dnc

            dnc.check_installation(CONFIG.dnc)
        if "download_raw_hvnet" in planned_rules:
            require("rsync", "The raw HVNet data needs it.")
    except HopcastError as error:
        raise WorkflowError(str(error)) from None


onstart:
    check_programs(list(workflow.dag.needrun_jobs()))


def code(script, *modules):
    """As a param, this reruns a rule when its script or a module behind that is edited."""
    return code_hash(ROOT / "workflow" / "scripts" / f"{script}.py", *modules)


def plain(settings, **options):
    return settings.model_dump(mode="json", **options)


def studies_of(origin):
    return one_of(study.name for study in CONFIG.studies if study.dataset.origin == origin)


def network_tables(*names):
    return [
        f"results/{{study}}/tables/{name}.parquet" for name in ("networks", "nodes", "links", "flows", *names)
    ]


def latency_tables(folder):
    return {name: f"{folder}/{name}.parquet" for name in ("statistics", "distribution")}


def feature_tables(simulation, shard=None):
    folder, queues = (f"{simulation}/{shard}", ["queues"]) if shard else (simulation, [])
    return [
        f"results/{{study}}/features/{folder}/{name}.parquet" for name in ("flows", "links", "nodes", *queues)
    ]


def filled(patterns, wildcards, **values):
    return expand(patterns, **{**wildcards, **values})


def downloads_folder(wildcards, input):
    return os.path.commonpath(input.downloads)


def output_folder(wildcards, output):
    return os.path.commonpath(output)


# Data


def study_of(wildcards):
    return CONFIG.study(wildcards.study)


def dataset_settings(wildcards):
    return plain(study_of(wildcards).dataset, exclude={"labels"})


def dataset_networks(wildcards):
    return study_of(wildcards).dataset.network_names


def reduced_raw_hvnet(wildcards):
    return expand(rules.download_raw_hvnet.output, network=dataset_networks(wildcards))


def has_own_data(wildcards):
    return study_of(wildcards).dataset.kind == "own"


def own_files(wildcards):
    paths = [path for files in study_of(wildcards).dataset.files.values() for path in files]
    return [str(file) for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]


def own_data_hash(wildcards):
    return data_hash(*map(Path, own_files(wildcards)))


def label_settings(wildcards):
    return plain(study_of(wildcards).dataset.labels)


# Measurements


TESTBED_TABLES = network_tables("left_out") + [
    f"results/{{study}}/labels/{name}.parquet"
    for name in ("statistics", "distribution", "measurement", "repeats", "replays")
]


def measuring_settings(wildcards):
    return plain(study_of(wildcards).dataset.measure)


def measurement_settings(wildcards):
    return plain(study_of(wildcards).dataset.measure, include={"seed", "duration_s"})


def measurements(wildcards):
    names, pattern = dataset_networks(wildcards), rules.measure_network.output
    repeated = names[: study_of(wildcards).dataset.measure.repeated]
    runs = enumerate([names, repeated, repeated])
    return [path for repeat, each in runs for path in filled(pattern, wildcards, network=each, repeat=repeat)]


def study_targets(wildcards):
    return {experiment.name: experiment.targets for experiment in study_of(wildcards).experiments}


# Simulation


def simulation_of(wildcards):
    return study_of(wildcards).simulations[wildcards.simulation]


def simulation_settings(wildcards):
    return plain(simulation_of(wildcards))


def simulated_link_rate(wildcards):
    return simulation_of(wildcards).link_rate_bps


def shard_count(wildcards):
    return math.ceil(len(dataset_networks(wildcards)) / simulation_of(wildcards).networks_per_job)


def omnet_runs(wildcards):
    models = Path(checkpoints.write_omnet_models.get(**wildcards).output[0])
    return filled(rules.run_omnet.output, wildcards, network=(models / "networks.txt").read_text().split())


def simulation_parts(wildcards):
    """The tables that the configured engine writes."""
    if simulation_of(wildcards).engine == "published":
        tables, shards = rules.import_published_simulation.output, [0]
    elif simulation_of(wildcards).engine == "omnet":
        tables, shards = rules.tabulate_omnet.output, [0]
    else:
        tables, shards = rules.simulate_builtin.output, range(shard_count(wildcards))
    return {name: filled(pattern, wildcards, shard=shards) for name, pattern in tables.items()}


# Bounds


def bound_settings(wildcards):
    return plain(study_of(wildcards).bound)


def bound_shard_count(wildcards):
    return math.ceil(len(dataset_networks(wildcards)) / study_of(wildcards).bound.networks_per_job)


def bound_parts(wildcards):
    return filled(rules.bound_networks.output, wildcards, shard=range(bound_shard_count(wildcards)))


# Shards


def download_address(wildcards):
    return (BNNET_SAMPLES | BNNET_ZIPS)[wildcards.source].address


def part_of(wildcards):
    return study_of(wildcards).dataset.parts[wildcards.part]


def part_settings(wildcards):
    return plain(part_of(wildcards))


def part_folder(wildcards):
    part = part_of(wildcards)
    if part.source == "local":
        return os.path.expanduser(part.path)
    download = rules.download_bnnet_zip if part.source in BNNET_ZIPS else rules.download_bnnet_samples
    return download.output[0].format(source=part.source)


def part_data_hash(wildcards):
    """A download is pinned by its checksums, so only a local part has one."""
    return data_hash(Path(part_folder(wildcards))) if part_of(wildcards).source == "local" else None


def shard_tables(origin):
    names = ("networks", "nodes", "links", "flows", "left_out", "labels")
    return [f"results/{{study}}/shards/{origin}/{{part}}/{{shard}}/{name}.parquet" for name in names]


def tables_of_shard(study, part, shard):
    origin = "generated" if study.dataset.parts[part].source == "generated" else "imported"
    return [path.format(study=study.name, part=part, shard=shard) for path in shard_tables(origin)]


def shard_inputs(wildcards):
    *networks, labels = tables_of_shard(study_of(wildcards), wildcards.part, wildcards.shard)
    return {"networks": networks, "labels": labels}


def shards_of(study, parts):
    return [(part, shard) for part in parts for shard in range(study.dataset.parts[part].shards)]


def study_data(wildcards):
    """The tables of networks and labels, and the user's files behind them."""
    study = study_of(wildcards)
    if study.name in WHOLE_STUDIES:
        tables = filled([*network_tables(), "results/{study}/labels/statistics.parquet"], wildcards)
        return tables + (own_files(wildcards) if has_own_data(wildcards) else [])
    parts = dict.fromkeys(part for experiment in study.experiments for part in experiment.split.parts)
    return [path for shard in shards_of(study, parts) for path in tables_of_shard(study, *shard)]


def every_shard(wildcards):
    studies = [study for study in CONFIG.studies if study.name not in WHOLE_STUDIES]
    shards = [(study, *shard) for study in studies for shard in shards_of(study, study.dataset.parts)]
    return [path for shard in shards for path in tables_of_shard(*shard)]
