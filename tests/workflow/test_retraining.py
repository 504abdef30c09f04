"""Which trainings an edit repeats, by the real rules and code hashes. The scripts only write empty files."""

import copy
import re
from contextlib import ExitStack

import pytest
from support import Checkout, edited

pytestmark = pytest.mark.workflow

SEARCH = {"trials": 3, "startup_trials": 2}
LATENCY_KINDS = ["sim2hw", "nc-gnn", "hopcast", "hop-count", "scaled-simulation"]
QUEUE_KINDS = ["mhnet", "mhnet-plus", "routenet-fermi", "rnn", "gat", "queueing", "simulation"]
# The models that compute with another's code.
BUILT_ON = {"queueing": {"mhnet-plus", "simulation"}, "mhnet": {"rnn", "gat", "routenet-fermi"}}
PARTS = {"kind": "bnnet", "parts": {"p": {"source": "generated"}}}
CONFIG = {
    "studies": [
        {
            "name": "whole",
            "dataset": {"kind": "generated", "networks": 6},
            "experiments": [
                {
                    "name": "e",
                    "models": [
                        {"kind": "sim2hw", "search": SEARCH},
                        *({"kind": k} for k in LATENCY_KINDS[1:]),
                    ],
                }
            ],
        },
        {
            "name": "parts",
            "dataset": PARTS,
            "experiments": [
                {"name": "e", "split": {"train_parts": ["p"]}, "models": [{"kind": k} for k in QUEUE_KINDS]}
            ],
        },
    ]
}


def model_files(config):
    return [
        f"results/{study['name']}/experiments/e/{model.get('name', model['kind'])}/fold-0.seed-0.safetensors"
        for study in config["studies"]
        for model in study["experiments"][0]["models"]
    ]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    checkout = Checkout.at(tmp_path_factory.mktemp("retraining"))
    checkout.make_scripts_write_empty_files()
    checkout.snakemake(*model_files(CONFIG), "--force-use-threads", config=CONFIG)
    return checkout


def repeated(checkout, config=CONFIG):
    """The models that a dry run has jobs for, and the rules of its other jobs."""
    plan = checkout.snakemake("--dry-run", *model_files(config), config=config)
    jobs = re.findall(r"^ *(?:local)?rule (\w+):.*?wildcards: (.*?)$", plan, re.MULTILINE | re.DOTALL)
    return {dict(re.findall(r"(\w+)=([\w-]+)", wildcards)).get("model", rule) for rule, wildcards in jobs}


def test_no_edit_to_the_figures_repeats_a_job_of_any_model(checkout):
    patterns = ("src/hopcast/report/**/*.py", "src/hopcast/config/figure*.py", "src/hopcast/config/root.py")
    with ExitStack() as edits:
        for path in (path for pattern in patterns for path in checkout.folder.glob(pattern)):
            edits.enter_context(edited(path))
        assert repeated(checkout) == set()


@pytest.mark.parametrize("kind", LATENCY_KINDS + QUEUE_KINDS)
def test_an_edit_to_a_model_and_its_settings_repeats_only_its_own_jobs(checkout, kind):
    package, name = checkout.folder / "src/hopcast", f"{kind.replace('-', '_')}.py"
    (module,) = package.glob(f"models/*/{name}")
    with edited(module), edited(package / "config/kinds" / name):
        assert repeated(checkout) == {kind} | BUILT_ON.get(kind, set())


@pytest.mark.parametrize("kind", ["nc-gnn", "hop-count"])
def test_an_edit_to_the_settings_alone_repeats_their_model(checkout, kind):
    with edited(checkout.folder / f"src/hopcast/config/kinds/{kind.replace('-', '_')}.py"):
        assert repeated(checkout) == {kind}


def test_a_new_kind_and_new_or_changed_models_in_the_config_repeat_no_other(checkout):
    package, config = checkout.folder / "src/hopcast", copy.deepcopy(CONFIG)
    (package / "models/path/gin.py").write_text("")
    models = config["studies"][0]["experiments"][0]["models"]
    models[1]["hidden_size"] = 5
    models[:0] = [{"kind": "gin"}, {"kind": "sim2hw", "name": "wide", "hidden_size": 64}]
    with edited(registry := package / "config/models.py"):
        added = 'MODEL_KINDS = {"gin": Kind("shared.ScaledTargets", "path.gin.GinModel"),'
        registry.write_text(registry.read_text().replace("MODEL_KINDS = {", added))
        assert repeated(checkout, config) == {"gin", "wide", "nc-gnn"}


def test_a_new_size_or_swept_value_trains_no_other_and_a_fine_tuning_is_not_repeated(checkout):
    def config(sizes, rounds):
        start = "results/first/models/x.safetensors"
        model = {"kind": "hopcast", "start_from": start, "sweep": {"rounds": rounds}}
        first = {
            "name": "first",
            "dataset": {"kind": "generated", "networks": 3},
            "experiments": [{"name": "e", "models": ["hopcast"]}],
            "exports": {"x": {"experiment": "e", "model": "hopcast"}},
        }
        second = {
            "name": "second",
            "dataset": {"kind": "generated", "networks": 5, "seed": 1},
            "experiments": [{"name": "e", "training_networks": sizes, "models": [model]}],
        }
        return {"studies": [first, second]}

    def trainings(config):
        plan = checkout.snakemake("--dry-run", target, config=config)
        return set(re.findall(r"output: results/(\w+)/experiments/e/(\S+)/fold-\S+\.safetensors", plan))

    target = "results/second/metrics.csv"
    checkout.snakemake(target, "--force-use-threads", config=config([3], [0]))
    new = [
        f"{model}/networks-4"
        for model in ("hopcast+rounds=0", "hopcast+rounds=1", "hop-count", "scaled-simulation")
    ]
    assert trainings(config([3, 4], [0, 1])) == {
        ("second", each) for each in [*new, "hopcast+rounds=1/networks-3"]
    }
