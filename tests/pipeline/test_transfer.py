"""Models that are scored or fine-tuned in another study, and the guard against leaks."""

import re
from dataclasses import replace

import pytest
import yaml
from support import ROOT

from hopcast.base.errors import HopcastError
from hopcast.config.load import load_config
from hopcast.config.models import MODEL
from hopcast.config.splits import Split
from hopcast.config.study import Study
from hopcast.formats.readers import read_cases
from hopcast.models.family import family_of
from hopcast.network.network_tables import write_networks
from hopcast.pipeline import leak_plan, model_plan, paths
from hopcast.pipeline.early_checks import check_early
from hopcast.pipeline.planned_job import Job, plain
from hopcast.trained.model_file import TrainedModel
from hopcast.trained.shipped_models import model_path
from hopcast.training.digests import network_digests
from hopcast.training.fold import Fold
from hopcast.training.job import TrainingJob
from hopcast.training.leaks import refuse_leaks
from hopcast.training.splits import networks_in, split_networks

OLD_FILE = ROOT / "tests/fixtures/format-2/hopcast.safetensors"
ZERO_SHOT = {"trained_in": "a/e"}
PARTS = {"kind": "bnnet", "parts": {"p": {"source": "generated"}, "q": {"source": "generated"}}}


def job_of(experiment, source=None, first=None, **second):
    """The job of experiment b/t. Study a has the experiment e, and exports its hopcast as x."""
    trained = {"name": "e", "models": ["hopcast", "sim2hw"], "seeds": [1, 2]} | (source or {})
    studies = [
        {"name": "a", "dataset": "testbed", "experiments": [trained]} | (first or {}),
        {"name": "b", "dataset": "hvnet", "experiments": [{"name": "t"} | experiment]} | second,
    ]
    return Job(load_config({"studies": studies}), {"study": "b", "experiment": "t", "model": "hopcast"})


def tuned(start, **settings):
    return {"models": [{"kind": "hopcast", "start_from": start} | settings]}


def test_a_transfer_takes_the_models_and_baselines_as_they_were_trained_and_tests_all_networks():
    job = job_of(ZERO_SHOT, {"targets": ["mean_s", "p90_s"]}, {"simulate": {"seed": 5}})
    assert job.experiment.models == job.config.studies[0].experiments[0].models
    assert (job.experiment.targets, job.study.fitted_models) == (["mean_s"], [])
    assert model_plan.model_files(job) == [
        f"results/a/experiments/e/hopcast/fold-0.seed-{seed}.safetensors" for seed in (1, 2)
    ]
    assert model_plan.held_out_features(job)[0].startswith("results/b/features/main/")
    assert networks_in(split_networks("xyz", {}, job.experiment.split), "test", 0) == list("xyz")
    assert plain(Study(**plain(job.study))) == plain(job.study)


def test_a_fine_tuning_may_have_any_size_that_a_search_can_choose_for_its_start():
    source = {"models": [{"kind": "hopcast", "search": {}}]}
    assert job_of(tuned("a/e/hopcast", hidden_size=8), source).model.hidden_size == 8


@pytest.mark.parametrize(
    "kind", ["hopcast", "sim2hw", "nc-gnn", "mhnet", "mhnet-plus", "routenet-fermi", "rnn", "gat"]
)
def test_a_key_that_a_fine_tuning_cannot_change_does_change_the_weights(kind):
    def shapes(settings):
        family = family_of(settings)
        module = family.build_module(family.inputs(), settings.predicts)
        return {name: tensor.shape for name, tensor in module.state_dict().items()}

    settings = MODEL.validate_python({"kind": kind})
    others = {"correction": "scale", "operator": "gatv2" if kind == "sim2hw" else "gat", "input_layer": False}
    assert "hidden_size" in settings.shape_keys
    for key in settings.shape_keys:
        other = others[key] if key in others else settings.value_of(key) + 1
        assert shapes(settings.with_values({key: other})) != shapes(settings), key


def test_a_transfer_can_name_its_models_and_gets_the_equipment_that_they_take():
    swept = {
        "kind": "hopcast",
        "simulation": "calibrated-simulation",
        "sweep": {"learning_rate": ["1e-3", 1]},
    }
    job = job_of(ZERO_SHOT | {"models": ["hopcast"]}, {"models": ["sim2hw", swept]})
    names = ["hopcast+learning_rate=0.001", "hopcast+learning_rate=1.0", "calibrated-simulation"]
    assert [model.name for model in job.experiment.models] == names


def test_a_cross_validation_lends_a_model_of_all_its_networks():
    for job, files in (
        (job_of(ZERO_SHOT, {"split": {"folds": 3}}), model_plan.model_files),
        (job_of(tuned("a/e/hopcast"), {"split": {"folds": 3}}), model_plan.start_model),
    ):
        assert files(job)[0] == "results/a/experiments/e/hopcast/fold-all.seed-1.safetensors"
        assert leak_plan.origin_settings(job) == [{"name": "a/e/hopcast", "roles": ["train", "test"]}]


def test_the_check_follows_a_chain_of_fine_tunings():
    job = job_of(ZERO_SHOT, tuned(str(OLD_FILE)))
    assert leak_plan.origin_files(job) == ["results/a/experiments/e/split.parquet", str(OLD_FILE)]
    assert leak_plan.checked(job) == ["results/b/experiments/t/hopcast/leak_check.txt"]
    assert leak_plan.checked(job.at(study="a", experiment="e", model="hop-count")) == []


def test_a_start_file_that_the_workflow_makes_is_an_input_and_is_not_hashed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "results/a/models/x.safetensors"
    job = job_of(tuned(str(file)), first={"exports": {"x": {"experiment": "e", "model": "hopcast"}}})
    before = model_plan.own_file_hashes(job)
    file.parent.mkdir(parents=True)
    file.write_text("made by the run")
    model_plan.data_hash.cache_clear()
    assert model_plan.own_file_hashes(job) == before
    assert model_plan.start_model(job) == ["results/a/models/x.safetensors"]
    assert leak_plan.origin_settings(job) == [{"name": "a/e/hopcast", "roles": ["train", "test"]}]


@pytest.mark.parametrize(
    ("experiment", "others", "message"),
    [
        ({"trained_in": "aa/e"}, {}, "b/t: aa is no earlier study of this config (did you mean a?)"),
        ({"trained_in": "a/f"}, {}, "'f' is no earlier experiment"),
        (ZERO_SHOT | {"models": ["hopcst"]}, {}, "e fits no model hopcst (did you mean hopcast?)"),
        (ZERO_SHOT | {"models": ["hopcast"]}, {}, "needs a baseline to compare hopcast with: add one of hop"),
        (ZERO_SHOT | {"models": [{"kind": "hopcast", "epochs": 1}]}, {}, "cannot change hopcast"),
        (ZERO_SHOT | {"seeds": [7]}, {}, "leave out seeds"),
        (ZERO_SHOT | {"split": {"folds": 2}}, {}, "give its split no folds"),
        (
            ZERO_SHOT | {"targets": ["min_s"]},
            {"source": {"targets": ["mean_s"]}},
            "not trained on the target",
        ),
        (ZERO_SHOT, {"simulate": {"duration_s": 2}}, "simulate.duration_s is 1.0 there and 2.0 here"),
        (ZERO_SHOT, {"bound": {"node_latency_s": 1}}, "a/e/hopcast was trained on other features"),
        (tuned("a/e/hopcast"), {"simulate": {"engine": "published"}}, "simulate.engine is builtin there"),
        (
            tuned("a/e/hopcast", simulation="calibrated-simulation"),
            {},
            "calibrated simulation is False there",
        ),
        (tuned("a/e/sim2hw"), {}, "a/e/sim2hw of kind sim2hw"),
        (tuned("a/e/hopcast", hidden_size=8), {}, "hidden_size 8, and cannot start from a/e/hopcast with 48"),
        (tuned("hvnet", search={}), {}, "give a search.space without hidden_size"),
        (tuned("b/t/hopcast"), {}, "b is no earlier study"),
        ({"split": {"test_share": 1}}, {}, "test_share must be below 1"),
        (
            ZERO_SHOT,
            {
                "source": {"models": [{"kind": "hopcast", "simulation": "s"}]},
                "first": {"other_simulations": {"s": {}}},
            },
            "hopcast needs the simulation s",
        ),
        (
            ZERO_SHOT | {"split": {"test_parts": ["p"]}},
            {"source": {"split": {"train_parts": ["p"]}}, "first": {"dataset": PARTS}, "dataset": PARTS},
            "a/e learnt from part p",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_transfer_that_cannot_work_is_refused_with_the_config(experiment, others, message):
    with pytest.raises(HopcastError, match=re.escape(message)):
        job_of(experiment, **others)


def network_file(
    folder, name, nodes="abc", rate_mbps=5, buffer=50, second_path=(1, 2), backwards=False, **more
):
    flows = [
        {"name": f"{nodes}1", "path": list(nodes), "rate": f"{rate_mbps} Mbit/s"},
        {"name": f"{nodes}2", "path": [nodes[index] for index in second_path], "rate": "1 Mbit/s"} | more,
    ]
    links = [{"nodes": list(nodes[:2])}, {"nodes": list(nodes[1:])}]
    order = -1 if backwards else 1
    defaults = {"link": {"rate": "1 Gbit/s", "buffer": f"{buffer} packets"}, "flow": {"packet_size": "363 B"}}
    folder.mkdir(exist_ok=True)
    path = folder / f"{name}.yaml"
    path.write_text(yaml.safe_dump({"defaults": defaults, "links": links[::order], "flows": flows[::order]}))
    path.with_suffix(".csv").write_text(f"flow,mean_ms\n{nodes}1,2\n")
    return path


def test_a_digest_follows_the_content_and_no_name(tmp_path):
    changes = {
        "first": {},
        "copy": {"nodes": "zyx", "backwards": True},
        "rate": {"rate_mbps": 5.001},
        "buffer": {"buffer": 51},
        "traffic": {"traffic": "cbr"},
        "route": {"second_path": (0, 1)},
    }
    cases = {name: read_cases(network_file(tmp_path, name, **each)) for name, each in changes.items()}
    write_networks([replace(case.network, name=name) for name, (case,) in cases.items()], {}, tmp_path, "")
    digests = network_digests(tmp_path)
    assert (
        digests["first"] == digests["copy"] == "83ebaf9174e9d1e7-e941ba7a16767584"
    )  # model files hold these
    assert len(set(digests.values())) == len(changes) - 1
    refuse_leaks("m", {"a": digests["first"]}, {"a": digests["buffer"], "b": digests["traffic"]})
    with pytest.raises(HopcastError, match="learnt from a,"):  # as with HVNet's published and raw gamma fits
        refuse_leaks("m", {"a": digests["first"]}, {"a": digests["traffic"]})


def test_copies_are_held_out_together():
    digests = {"a": "1", "b": "2", "c": "3", "d": "4", "a again": "1"}
    split = split_networks(list(digests), {}, Split(folds=4), digests=digests)
    assert sorted(networks_in(split, "test", fold) for fold in range(4)) == [
        ["a", "a again"],
        *map(list, "bcd"),
    ]
    with pytest.raises(HopcastError, match="copy of a network that it tests: a = a again"):
        split_networks(list(digests), {}, Split(test_networks=["a again"]), digests=digests)


def test_the_shipped_model_of_hvnet_knows_its_networks_by_content():
    header = TrainedModel.load(model_path("hvnet")).header
    assert all(header.seen_digests.values())


def test_names_decide_only_where_a_file_has_no_digests():
    refuse_leaks("m", {"nw-1": "1"}, {"nw-1": "2"})
    with pytest.raises(HopcastError, match=re.escape("m learnt from mine (as nw-1), so it cannot be tested")):
        refuse_leaks("m", {"nw-1": "1"}, {"mine": "1"})
    old = TrainedModel.load(OLD_FILE).header
    with pytest.raises(HopcastError, match="lists networks by name alone"):
        refuse_leaks("m", old.seen_digests, {old.seen_networks[0]: "2"})


def test_a_fine_tuning_knows_the_earlier_networks_by_our_names():
    start = TrainedModel.load(OLD_FILE)
    earlier = {
        "training_networks": ["a", "x"],
        "folds": [["a"], ["x"]],
        "network_digests": {"a": "9", "x": "2"},
    }
    start = replace(start, header=start.header.model_copy(update=earlier))
    digests = {"a": "1", "b": "2", "c": "3"}
    fold = Fold(None, split_networks(list(digests), {}, Split(test_networks=["c"]), digests=digests))
    job = TrainingJob(start.header.settings, [], start=start).on(fold)
    assert job.start.header.folds == [["a (9)"], ["b"]]
    assert job.network_digests == {"a (9)": "9", "a": "1", "b": "2"}


def test_a_renamed_copy_and_too_large_a_size_are_refused_before_any_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in range(4):
        network_file(tmp_path / "a", f"nw-{number}", rate_mbps=10 + number)
        network_file(tmp_path / "b", f"nw-{number}", rate_mbps=20 + number)

    def start(rule, experiment):
        first = {"dataset": {"kind": "own", "folder": "a"}}
        job = job_of(experiment, first=first, dataset={"kind": "own", "folder": "b"})
        check_early([(rule, job, [job.path(paths.SPLIT)])])

    start("check_leaks", ZERO_SHOT)
    network_file(tmp_path / "b", "mine", nodes="xyz", rate_mbps=12)
    with pytest.raises(HopcastError, match=re.escape("b/t: a/e/hopcast learnt from mine (as nw-2)")):
        start("check_leaks", ZERO_SHOT)
    (tmp_path / "b/mine.csv").unlink()
    with pytest.raises(HopcastError, match="b/t: training_networks has 4, and the split leaves only 3"):
        start("train_model", {"split": {"test_networks": ["nw-0"]}, "training_networks": [4]})
