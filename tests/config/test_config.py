import pytest
import yaml
from support import ROOT, changed

from hopcast.config.load import load_config
from hopcast.config.reference import updated
from hopcast.errors import HopcastError

MINIMAL = {"studies": [{"name": "s", "dataset": {"kind": "generated"}, "experiments": [{"name": "e"}]}]}
EXPERIMENT = "studies.0.experiments.0"


def test_defaults_are_the_papers_and_baselines_are_always_there():
    experiment = load_config(MINIMAL).studies[0].experiments[0]
    assert [model.name for model in experiment.models] == ["sim2hw", "hop-count", "scaled-simulation"]
    model = experiment.models[0]
    assert (model.hidden_size, model.unrollings, model.batch_size, model.learning_rate) == (32, 4, 2, 0.00541)
    assert len(experiment.targets) == 10


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("figure", {}, "figure: unknown key (did you mean figures?)"),
        ("figures.hdr.width_in", -1, "figures.hdr.width_in: Input should be greater"),
        ("figures.error_cdf.targets", ["p90_s"], "study s has no target p90_s"),
        ("figures.hdr.network", "nw-0", "study s has no nw-0"),
        ("studies", [], "studies: List should have at least 1"),
        ("studies", MINIMAL["studies"] * 2, "study name given twice: s"),
        ("studies.0.name", "../up", "studies[0].name: '../up' is no valid name"),
        ("studies.0.name", 7, "studies[0].name: YAML reads this as 7: put it in quotes"),
        ("studies.0.name", "downloads", "cannot be named downloads"),
        ("studies.0.dataset", {}, "studies[0].dataset: the key 'kind' is required"),
        ("studies.0.simulate.engine", "published", "hvnet data set only"),
        ("studies.0.simulate.engine", "ns3", "'ns3'"),
        ("studies.0.simulate.duration_s", float("nan"), "studies[0].simulate.duration_s"),
        ("studies.0.simulate.duration_s", True, "duration_s cannot be true or false"),
        ("studies.0.featured.model", "gone", "featured names 'gone'"),
        (
            "studies.0.bounds_comparison",
            {"experiment": "e", "with_bounds": "sim2hw", "without_bounds": "x"},
            "must be an nc-gnn",
        ),
        ("studies.0.dataset", {"kind": "own", "folder": "absent"}, "there is no folder absent"),
        (
            "studies.0.exports",
            {"x": {"experiment": "e", "model": "sim2hw"}},
            "trains no such hopcast or MHNet",
        ),
        (f"{EXPERIMENT}.trained_in", "e", "is no earlier experiment"),
        (f"{EXPERIMENT}.split.train_parts", ["a"], "if, and only if, the data set is of kind bnnet"),
        (f"{EXPERIMENT}.models", [{"kind": "mhnet"}], "is not for a data set of kind generated"),
        (f"{EXPERIMENT}.models", [{"kind": "hopcast", "start_from": "a/b"}], "a is no earlier experiment"),
        (
            f"{EXPERIMENT}.models",
            [{"kind": "sim2hw", "search": {"space": {"validation_share": {"choice": [0.1]}}}}],
            "search.space cannot have validation_share",
        ),
        (f"{EXPERIMENT}.seeds", [1, 1], "seeds: value given twice: 1"),
        (f"{EXPERIMENT}.targets", ["p99"], "targets[0]"),
        (f"{EXPERIMENT}.split", {"folds": 3, "test_share": 0.1}, "only one of"),
        (f"{EXPERIMENT}.split.test_networks", ["nw-0"], "has no network nw-0"),
        (f"{EXPERIMENT}.models", [{"kind": "sim2hw"}] * 2, "model name given twice"),
        (f"{EXPERIMENT}.models", [{"kind": "sim2hw", "name": "hop-count"}], "belongs to a baseline"),
        (f"{EXPERIMENT}.models", [{"kind": "sim2hw", "simulation": "x"}], "unknown simulation x"),
        (f"{EXPERIMENT}.models", [{"kind": "sim2hw", "loss_weights": {"max_s": 2}}], "not among the targets"),
        (
            f"{EXPERIMENT}.models",
            [{"kind": "sim2hw", "hiden_size": 3}],
            "studies[0].experiments[0].models[0].hiden_size: unknown key (did you mean hidden_size?)",
        ),
    ],
)
def test_a_fault_is_named(place, value, message):
    with pytest.raises(HopcastError) as error:
        load_config(changed(MINIMAL, place, value))
    assert message in str(error.value)


def test_a_key_given_twice_is_not_dropped_silently(tmp_path):
    (tmp_path / "c.yaml").write_text("figures:\n  hdr: {dpi: 100}\n  hdr: {width_in: 3}\n")
    with pytest.raises(HopcastError, match="line 3: hdr is given twice"):
        load_config(MINIMAL, [tmp_path / "c.yaml"])


def test_an_exponent_that_yaml_takes_for_text_is_a_number():
    config = changed(MINIMAL, f"{EXPERIMENT}.models", yaml.safe_load("[{kind: sim2hw, learning_rate: 1e-3}]"))
    assert load_config(config).studies[0].featured_model.learning_rate == 0.001


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.yaml")), ids=lambda path: path.name)
def test_shipped_configs_are_valid_and_survive_the_way_to_a_job(path):
    config = load_config(yaml.safe_load(path.read_bytes()), [path])
    assert load_config(config.model_dump(mode="json")) == config


def test_the_reference_is_up_to_date():
    readme = (ROOT / "config" / "README.md").read_text(encoding="utf-8")
    assert readme == updated(readme), "run `make reference`"
