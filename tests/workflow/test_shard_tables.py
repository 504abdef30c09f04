"""A split and a training depend on each table that they read of a data set with parts."""

import pytest
from support import Checkout, edited

pytestmark = pytest.mark.workflow

PART = {"source": "generated", "networks": 4, "shards": 2, "topologies": ["random"], "duration_s": 20}
STUDY = {
    "name": "s",
    "dataset": {"kind": "bnnet", "parts": {"a": PART}},
    "experiments": [{"name": "e", "split": {"train_parts": ["a"], "test_share": 0.25}}],
}
CONFIG = {"studies": [STUDY]}
MODEL = "results/s/experiments/e/queueing/fold-0.seed-0.safetensors"
FEWER_QUEUES = b"""
import dataclasses
with_all_queues = with_labels
def with_labels(features, labels):
    return with_all_queues(dataclasses.replace(features, queues=features.queues[1:]), labels)
"""


@pytest.fixture
def checkout(tmp_path):
    checkout = Checkout.at(tmp_path)
    checkout.snakemake(MODEL, config=CONFIG)
    return checkout


def test_a_deleted_table_is_built_again_once_a_training_needs_it(checkout):
    table = checkout.folder / "results/s/features/none/a/1/queues.parquet"
    table.unlink()
    assert checkout.would_run(MODEL, config=CONFIG) == set()
    (checkout.folder / MODEL).unlink()
    assert checkout.snakemake(MODEL, config=CONFIG).count("rule build_features:") == 1
    assert table.exists()


def test_so_is_a_table_whose_digests_a_split_stores(checkout):
    table = checkout.folder / "results/s/shards/generated/a/1/links.parquet"
    table.unlink()
    checkout.snakemake("results/s/experiments/e/split.parquet", "--force", config=CONFIG)
    assert table.exists()


def test_a_table_that_an_earlier_run_has_changed_repeats_the_training(checkout):
    with edited(checkout.folder / "src/hopcast/features/join.py", FEWER_QUEUES):
        checkout.snakemake("features", config=CONFIG)
        assert checkout.would_run(MODEL, config=CONFIG) == {"train_model"}
