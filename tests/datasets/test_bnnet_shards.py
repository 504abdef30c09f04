import pandas as pd
import pytest
from bnnet_files import NO_RESULT, cells, write_set
from support import mirrored

from hopcast.base.errors import HopcastError
from hopcast.config.splits import Split
from hopcast.datasets.bnnet_archives import read_shard
from hopcast.datasets.bnnet_parts import DownloadedPart, LocalPart
from hopcast.features.labels import is_clipped
from hopcast.formats.bnnet.samples import read_samples
from hopcast.network.network_tables import read_networks
from hopcast.training.splits import SPLIT, UNLABELLED, split_tables


@pytest.fixture
def runs(tmp_path):
    folder = tmp_path / "runs"
    for number, name in enumerate(("a", "b", "c", "torn")):
        write_set(folder / "train" / name)
        (folder / "train" / name / "links_bw/fast.txt").write_text(
            f"1;2;{40000 + number}\n"
        )  # or they are copies
    write_set(folder / "train/restless", stability="1000;0.5;NOK;")
    write_set(folder / "train/odd", traffic="1|" + cells({2: "5,1,1,1,1,1,1,1,0,100,0"}, "-1"))
    write_set(folder / "train/blank", simulationResults="1|" + cells({2: "0.5,0.5" + ",-1" * 9}, NO_RESULT))
    write_set(folder / "retrain")
    (folder / "train/torn/results_0_0.tar.gz").write_bytes(b"\x1f\x8b torn")
    return folder


def write(shard, folder):
    shard.write({name: folder / f"{name}.parquet" for name in ("networks", "labels", "distribution")})


def imported(runs, shard=0, **settings):
    folder = runs.parent / f"shard-{shard}"
    write(read_shard(LocalPart(source="local", path=str(runs), **settings), runs, shard), folder)
    return folder


def test_shards_divide_a_folder_and_list_what_they_leave_out(runs):
    folders = [imported(runs, shard, folder="train", shards=2) for shard in range(2)]
    split_tables([("p", folder) for folder in folders], Split(train_parts=["p"]), runs / "split")
    split = SPLIT.read(runs / "split").set_index("network")
    reasons = {name.split("/")[1]: reason for name, reason in split["reason"].dropna().items()}
    assert split["role"].value_counts().to_dict() == {"left-out": 4, "train": 2, "test": 1}
    assert reasons["blank"] == UNLABELLED
    assert "damaged" in reasons["torn"] and "converge" in reasons["restless"] and "Pareto" in reasons["odd"]


def test_an_unlabelled_sample_can_be_tested_but_not_trained_on(runs):
    folder = imported(runs, folder="train/blank")
    split_tables([("p", folder)], Split(test_parts=["p"]), runs / "split")
    assert SPLIT.read(runs / "split")["role"].tolist() == ["test"]
    with pytest.raises(HopcastError, match="no labels"):
        split_tables([("p", folder)], Split(train_parts=["p"]), runs / "split")


def test_two_parts_cannot_share_a_network(runs):
    with pytest.raises(HopcastError, match="two parts have"):
        split_tables(
            [(name, imported(runs)) for name in "pq"], Split(train_parts=["p"], test_parts=["q"]), runs / "s"
        )


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"folder": "absent"}, "0 archives"), ({"shards": 9}, "too few"), ({"folder": "odd"}, "Pareto")],
)
def test_a_shard_without_samples_says_why(runs, settings, message):
    with pytest.raises(HopcastError, match=message):
        imported(runs, **settings)


def test_real_samples_survive_their_tables(tmp_path):
    source = mirrored("gnnet-2020")
    write(
        read_shard(DownloadedPart(source="gnnet-2020", folder="validation", networks=30), source, 0), tmp_path
    )
    networks, labels = read_networks(tmp_path), pd.read_parquet(tmp_path / "labels.parquet")
    first = next(read_samples(source / "data/sample_data/validation")).network
    assert len(networks) == 30 and networks[0].name == f"validation/{first.name}"
    assert (networks[0].links, networks[0].flows) == (first.links, first.flows)
    assert labels["mean_s"].max() <= 20 and 0 < is_clipped(labels).mean() < 0.1
