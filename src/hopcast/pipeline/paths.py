"""Where a study's files lie, as patterns with Snakemake's wildcards. docs/tables.md describes the files.

`{shard}` is `/<part>/<number>`, and is empty for a data set without parts.
`{model}` is a model's name, followed by `/networks-<size>` where a learning curve fits it on a subset.
`{draw}` is `.seed-<seed>` for a search on such a subset, and is empty otherwise.
"""

import re

from hopcast.config.dataset_settings import DatasetSettings
from hopcast.config.kinds.shared import MODEL_NAME_PATTERN
from hopcast.config.section import NAME_PATTERN

SUBSET = "/networks-"
DRAW = ".seed-"
WILDCARDS = {
    **dict.fromkeys(("simulation", "network", "experiment", "export"), NAME_PATTERN),
    **dict.fromkeys(("seed", "job", "round", "trial"), r"\d+"),
    "model": rf"{MODEL_NAME_PATTERN}(?:{SUBSET}\d+)?",
    "draw": rf"(?:{re.escape(DRAW)}\d+)?",
    "fold": r"\d+|all",
    "shard": rf"(?:/{NAME_PATTERN}/\d+)?",
    "origin": "imported|generated",
    "features": rf"{NAME_PATTERN}(?:\+flows|\+queues)?",
}

RESULTS = "results"
STUDY = RESULTS + "/{study}"
NETWORK_TABLES = ("networks", "nodes", "links", "flows")


def shard_files(dataset: type[DatasetSettings]) -> dict[str, str]:
    """By table, the files of a shard."""
    if dataset.has_parts:
        folder = STUDY + "/shards/{origin}{shard}"
        return {
            name: f"{folder}/{name}.parquet"
            for name in (*NETWORK_TABLES, "left_out", "labels", "distribution")
        }
    return {
        **{name: f"{STUDY}/tables/{name}.parquet" for name in (*NETWORK_TABLES, "left_out")},
        "labels": STUDY + "/labels/statistics.parquet",
        "distribution": STUDY + "/labels/distribution.parquet",
        **{path.rpartition("/")[2]: f"{STUDY}/{path}.parquet" for path in dataset.extra_tables},
    }


def import_log(kind: str, dataset: type[DatasetSettings]) -> str:
    shard = "/{origin}{shard}" if dataset.has_parts else ""
    return f"{STUDY}/logs/import_{kind}{shard}.log"


def latency_files(folder: str) -> dict[str, str]:
    return {name: f"{folder}/{name}.parquet" for name in ("statistics", "distribution")}


SIMULATION = STUDY + "/simulations/{simulation}"
SIMULATED = latency_files(SIMULATION + "{shard}")
BUILTIN_RUN = latency_files(SIMULATION + "{shard}/builtin/job-{job}")
PUBLISHED_RUN = latency_files(SIMULATION + "/published")
OMNET_MODELS = SIMULATION + "/omnet/models"
OMNET_MODEL_FILES = [OMNET_MODELS + "/{network}/network.ned", OMNET_MODELS + "/{network}/omnetpp.ini"]
OMNET_RUN = SIMULATION + "/omnet/runs/{network}.parquet"
OMNET_TABLES = latency_files(SIMULATION + "/omnet")
BOUNDS = STUDY + "/bounds{shard}.parquet"
BOUNDS_PART = STUDY + "/bounds{shard}/{job}.parquet"
FEATURES = [
    f"{STUDY}/features/{{features}}{{shard}}/{name}.parquet"
    for name in ("flows", "links", "nodes", "queues", "definitions")
]
FEATURE_CHECKSUMS = STUDY + "/features/{features}{shard}/tables.sha256"

EXPERIMENT = STUDY + "/experiments/{experiment}"
SPLIT = EXPERIMENT + "/split.parquet"
EXPERIMENT_METRICS = EXPERIMENT + "/metrics.csv"
DATASET_METRICS = EXPERIMENT + "/dataset_metrics.csv"
MODEL = EXPERIMENT + "/{model}"
MODEL_FILE = MODEL + "/fold-{fold}.seed-{seed}.safetensors"
MODEL_PREDICTIONS = MODEL + "/predictions.parquet"
LEAK_CHECK = MODEL + "/leak_check.txt"
EQUIPMENT = MODEL + "/equipment.yaml"
IMPORTANCE = MODEL + "/importance.csv"
ATTRIBUTION = MODEL + "/attribution.csv"
INTERPRETATION = MODEL + "/interpretation.csv"
PROBES = MODEL + "/probes.csv"
SEARCH = MODEL + "/search/fold-{fold}{draw}"
ROUND = SEARCH + "/round-{round}.json"
TRIAL = SEARCH + "/trial-{trial}.json"
BEST_TRIAL = SEARCH + "/best.json"
TRIALS = SEARCH + "/trials.json"
TRIALS_TABLE = SEARCH + "/trials.csv"

PREDICTIONS = STUDY + "/predictions.parquet"
METRICS = STUDY + "/metrics.csv"
COVERAGE = STUDY + "/coverage.csv"
COVERAGE_BY_NETWORK = STUDY + "/coverage_by_network.csv"
CORRELATIONS = STUDY + "/correlations.csv"
CLAIMS = STUDY + "/claims.csv"
NOISE = STUDY + "/noise.csv"
EXPORTED = STUDY + "/models/{export}.safetensors"
REPORT = STUDY + "/report.html"
PROVENANCE = STUDY + "/provenance.json"


def mhnet_table(name: str) -> str:
    return f"{STUDY}/mhnet/{name}.csv"


def figure_file(name: str, ending: str) -> str:
    return f"{STUDY}/figures/{name}.{ending}"
