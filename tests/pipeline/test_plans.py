"""The plans that the workflow's rules call."""

import re
from importlib import import_module
from inspect import signature

import pytest
from support import ROOT

from hopcast.base.errors import HopcastError
from hopcast.config.figures import FIGURES
from hopcast.config.load import load_config
from hopcast.datasets.random_networks import generate_testbed_network
from hopcast.datasets.testbed import STORED, Measuring
from hopcast.network.network_tables import read_networks
from hopcast.pipeline import data_plan, figure_plan, model_plan, report_plan, targets
from hopcast.pipeline.fingerprint import modules_behind
from hopcast.pipeline.planned_job import Job

PARTS = {"kind": "bnnet", "parts": {"a": {"source": "generated", "shards": 2}, "b": {"source": "gnnet-2021"}}}
SPLIT = {"train_parts": ["a"], "test_parts": ["b"]}


def job_of(dataset, *experiments, **study):
    listed = [{"name": "e"} | each for each in experiments]
    config = load_config({"studies": [{"name": "s", "dataset": dataset, "experiments": listed} | study]})
    return Job(config, {"study": "s", "experiment": "e"})


def folders(paths):
    return list(dict.fromkeys(path.removeprefix("results/s/").rpartition("/")[0] for path in paths))


@pytest.mark.parametrize(
    ("dataset", "split", "kind", "expected"),
    [
        ("generated", {}, "hopcast", ["features/main"]),
        ("generated", {}, "simulation", ["features/main"]),
        ("generated", {}, "mhnet-plus", ["features/main+queues"]),
        ("generated", {}, "mhnet", ["features/none"]),
        (PARTS, SPLIT, "hopcast", ["features/main+flows/a/0", "features/main+flows/a/1"]),
        (PARTS, SPLIT, "simulation", ["features/main/a/0", "features/main/a/1"]),
        (PARTS, SPLIT, "mhnet-plus", ["features/main/a/0", "features/main/a/1"]),
    ],
    ids=str,
)
def test_any_model_finds_its_features_on_any_data_set(dataset, split, kind, expected):
    job = job_of(dataset, {"split": split, "models": [kind]}).at(model=kind)
    assert folders(model_plan.training_features(job)) == expected
    recipe = data_plan.recipe(job.at(features=expected[0].split("/")[1]))
    assert recipe.detail == (job.model.detail or job.dataset.usual_detail)


def test_the_documented_paths_of_shards_simulations_and_bounds():
    whole, parts = job_of("generated", {}), job_of(PARTS, {"split": SPLIT})
    assert folders(targets.data(whole)) == ["tables", "labels"]
    assert folders(targets.data(parts)) == [
        "shards/generated/a/0",
        "shards/generated/a/1",
        "shards/imported/b/0",
    ]
    assert targets.bounds(whole) == ["results/s/bounds.parquet"]
    assert targets.simulations(whole) == ["results/s/simulations/main/statistics.parquet"]
    with pytest.raises(HopcastError, match="does not fit the parts"):
        data_plan.shard_files(whole.at(shard="/a/0"))


def test_a_shard_depends_on_its_own_part_only():
    settings = data_plan.shard_settings(job_of(PARTS, {"split": SPLIT}).at(shard="/a/1"))
    assert (list(settings["dataset"]["parts"]), settings["part"], settings["number"]) == (["a"], "a", 1)


def test_real_samples_and_their_description_do_not_depend_on_the_simulator():
    job = job_of(PARTS, {"split": SPLIT})

    def simulates(script, modules):
        return "hopcast.simulate.engine.run" in modules_behind(
            ROOT / f"workflow/scripts/{script}.py", *modules
        )

    shards = [
        simulates("import_shard", data_plan.dataset_modules(job.at(shard=each))) for each in ("/a/0", "/b/0")
    ]
    names = ("main", "main+flows", "none")
    features = [
        simulates("build_features", data_plan.recipe_modules(job.at(features=each))) for each in names
    ]
    assert (shards, features) == ([True, False], [True, True, False])


@pytest.mark.parametrize(
    ("kind", "fold", "parts"), [("hopcast", "all", ["a/0", "a/1", "b/0"]), ("mhnet", "0", ["a/0", "a/1"])]
)
def test_only_an_ensemble_is_trained_again_for_its_export(kind, fold, parts):
    exports = {"x": {"experiment": "e", "model": kind}}
    experiments = {"split": SPLIT, "models": [kind]}, {"name": "again", "trained_in": "e"}
    inputs = model_plan.export_inputs(job_of(PARTS, *experiments, exports=exports).at(export="x"))
    assert inputs["model"] == [f"results/s/experiments/e/{kind}/fold-{fold}.seed-0.safetensors"]
    assert [folder.split("/", 2)[2] for folder in folders(inputs["features"])] == parts
    assert folders(inputs["metrics"]) == ["experiments/e", "experiments/again"]


@pytest.mark.parametrize(
    ("dataset", "experiment", "present", "absent"),
    [
        ("generated", {}, "hdr correlation importance", "coverage search delay_error tfa_sfa flops"),
        ("generated", {"models": ["hopcast"]}, "models importance probes", "input_worth"),
        ("generated", {"models": ["hop-count"]}, "hdr error_cdf", "importance"),
        ("testbed", {"models": ["mhnet-plus"], "targets": ["loss"]}, "loss_error", "delay_error hdr flops"),
        (PARTS, {"split": SPLIT}, "delay_error jitter_error loss_error flops", "error_cdf coverage"),
        (PARTS, {"split": SPLIT, "models": ["hopcast"]}, "probes error_cdf delay_error", "hdr flops"),
    ],
    ids=range(6),
)
def test_a_study_has_the_figures_whose_inputs_it_has(dataset, experiment, present, absent):
    job = job_of(dataset, experiment)
    names = set(figure_plan.figure_names(job))
    assert names >= set(present.split()) and not names & set(absent.split())
    with pytest.raises(HopcastError, match=r"this needs .* in study s"):
        figure_plan.figure_files(absent.split()[0], job)


@pytest.mark.parametrize("name", FIGURES)
def test_a_figures_module_takes_what_its_entry_gives(name):
    figure = FIGURES[name]
    parameters = signature(import_module(f"hopcast.report.{figure.module}").draw).parameters
    assert set(parameters) == {"canvas", "settings", *figure.inputs, *figure.options}


def test_two_mhnets_are_a_pair_if_only_algorithm_1_parts_them():
    plain = {"kind": "mhnet", "balance_gradients": False}
    models = [plain | {"name": "u"}, "mhnet", plain | {"name": "short", "epochs": 1}]
    assert report_plan.balance_pairs(job_of(PARTS, {"split": SPLIT, "models": models})) == [
        ["e", "mhnet", "u"]
    ]


def test_an_unknown_experiment_is_named():
    with pytest.raises(HopcastError, match=re.escape("there is no experiment ee (did you mean e?)")):
        model_plan.experiment_predictions(job_of("generated", {}).at(experiment="ee"))


def test_the_testbeds_generator_still_draws_the_networks_that_were_measured():
    """If it is to draw others, change GENERATOR_VERSION, so that users' measurements are repeated."""
    assert [generate_testbed_network(name, 0) for name in Measuring().network_names] == read_networks(STORED)
