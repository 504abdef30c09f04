"""The stages of a study in the workflow. Each runs after those before it, and so times only its own jobs."""

from pathlib import Path

import yaml

USUAL_NETWORKS = 6
# The name of each stage's row, and the rule that collects its files.
STAGES = {
    "study-data": "data",
    "study-simulate": "simulate",
    "study-bound": "bound",
    "study-features": "features",
    "study-train": "evaluate",
    "study-figures": "all",
}


def write_config(folder: Path, size: int, seed: int) -> Path:
    experiment = {
        "name": "holdout",
        "split": {"test_share": 0.33},
        "targets": ["mean_s", "p50_s", "p99_s"],
        "calibrate": False,
        "models": [{"kind": "hopcast", "epochs": 10, "members": 2}, {"kind": "nc-gnn", "epochs": 10}],
    }
    dataset = {
        "kind": "generated",
        "networks": USUAL_NETWORKS * size,
        "seed": seed,
        "labels": {"duration_s": 0.1},
    }
    study = {
        "name": "timed",
        "dataset": dataset,
        "simulate": {"duration_s": 0.1},
        "experiments": [experiment],
    }
    config = folder / "study.yaml"
    config.write_text(yaml.safe_dump({"studies": [study]}))
    return config
