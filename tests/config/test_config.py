import re

import pytest
import yaml
from support import ROOT, changed

from hopcast.base.errors import HopcastError
from hopcast.config.load import load_config
from hopcast.config.reference import updated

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
        ("figures.hdr.width_in", -1, "figures.hdr.width_in: it must be at least 2, not -1"),
        ("figures.error_cdf.targets", ["p90_s"], "study s has no target p90_s"),
        ("figures.hdr.network", "nw-0", "study s has no nw-0"),
        ("studies", [], "studies: it needs at least 1 entry"),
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
        (f"{EXPERIMENT}.split.train_parts", ["a"], "a data set of kind generated has none"),
        (f"{EXPERIMENT}.models", ["sim2hv"], "models[0]: there is no kind 'sim2hv' (did you mean sim2hw?)"),
        (f"{EXPERIMENT}.models", "sim2hw", "models: it must be a list, like [a, b], not 'sim2hw'"),
        (f"{EXPERIMENT}.models", [{"kind": "plugin", "file": "gone.py"}], "there is no file gone.py"),
        (
            f"{EXPERIMENT}.models",
            [{"kind": "simulation", "simulation": 1}],
            "models[0].simulation: YAML reads",
        ),
        ("studies.0.experiments", None, "studies[0].experiments: this key is required"),
        (f"{EXPERIMENT}.models", [{"kind": "hopcast", "start_from": "a/b"}], "'a' is no earlier experiment"),
        (
            f"{EXPERIMENT}.models",
            [{"kind": "sim2hw", "search": {"space": {"validation_share": {"choice": [0.1]}}}}],
            "search.space cannot have validation_share",
        ),
        (f"{EXPERIMENT}.seeds", [1, 1], "seeds: value given twice: 1"),
        (f"{EXPERIMENT}.targets", ["p99"], "targets[0]: 'p99' is none of its choices (did you mean p99_s?)"),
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


def places(section, above=""):
    for key, value in section.items() if isinstance(section, dict) else enumerate(section):
        if isinstance(section, dict):
            yield f"{above}{key}"
        if isinstance(value, dict | list):
            yield from places(value, f"{above}{key}.")


@pytest.mark.parametrize("value", [None, -1.5, 10**30, "x y", "", [], [[]], {"x": 1}, {1: 2}], ids=str)
def test_no_mistake_gets_pydantics_words(value):
    whole = load_config(changed(MINIMAL, f"{EXPERIMENT}.models", [{"kind": "hopcast", "search": {}}]))
    whole = whole.model_dump(mode="json", exclude={"figures"})
    refused = 0
    for place in places(whole):
        try:
            load_config(changed(whole, place, value))
        except HopcastError as error:
            refused += 1
            assert not re.search(r"should|valid \w+ or|[Ii]nput |tag|Value error|pattern", str(error)), place
    assert refused > 30


@pytest.mark.parametrize("typed", ["sim2hw", "Sim2HW", {"kind": "Sim2HW"}, {"kind": " SIM2HW "}], ids=str)
def test_a_kind_stands_for_its_model_in_any_case(typed):
    config = changed(changed(MINIMAL, f"{EXPERIMENT}.models", [typed]), "studies.0.dataset", "Generated")
    assert load_config(config) == load_config(MINIMAL)


def test_a_loss_gets_a_baseline_and_measured_labels_free_mhnet_plus():
    experiment = {"name": "e", "targets": ["mean_s", "loss"], "models": ["MHNet_plus"]}
    config = changed(MINIMAL, "studies.0.experiments", [experiment])
    simulated, measured = (
        load_config(changed(config, "studies.0.dataset", kind)).studies[0].experiments[0]
        for kind in ("generated", "testbed")
    )
    assert measured.baselines == ["hop-count", "scaled-simulation", "calibrated-simulation", "simulation"]
    assert simulated.model("mhnet-plus").bounded and not measured.model("mhnet-plus").bounded


def test_the_command_line_sets_one_model_although_an_anchor_shares_it():
    models = ["sim2hw", {"kind": "nc-gnn", "name": "nc"}]
    config = changed(MINIMAL, "studies.0.experiments", [{"name": name, "models": models} for name in "ef"])
    assignments = (
        "s.e.sim2hw.epochs=5; s.experiments.f.models.nc.epochs = 6;"
        "s.simulate.duration_s=1e-3; s.f.seeds=[3, 4]"
    )
    (study,) = load_config(config | {"set": assignments}).studies
    epochs = [[model.epochs for model in each.models[:2]] for each in study.experiments]
    assert epochs == [[5, 300], [100, 6]]
    assert (study.simulate.duration_s, study.experiment("f").seeds) == (0.001, [3, 4])


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("t.simulate.seed=1", "the config lists no 't'"),
        ("s.simulate.sed=1", "simulate.sed: unknown key (did you mean seed?)"),
        ("s.e.nothing.epochs=1", "experiments[0].nothing: unknown key"),
        ("s.simulate.seed", "names no setting of a study"),
        ("s.e.seeds=[1", "is not a value that YAML can read"),
        ({"s.simulate={seed": "1}"}, "one key at a time"),
    ],
    ids=str,
)
def test_a_wrong_assignment_is_named(assignment, message):
    with pytest.raises(HopcastError, match=re.escape(message)):
        load_config(MINIMAL | {"set": assignment})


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
