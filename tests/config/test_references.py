import re

import pytest
import yaml
from support import ROOT

from hopcast.base.errors import HopcastError
from hopcast.config.load import load_config

BASE = """
studies:
  - name: base
    dataset: generated
    experiments:
      - {name: first, seeds: [3, 4], models: [Sim2HW, {kind: nc-gnn, name: nc, epochs: 7}]}
      - {$ref: base.yaml#base.first, name: second}
  - {$ref: base.yaml#base, name: copy}
"""


def load(path, text=None, **more):
    if text:
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    return load_config(yaml.safe_load(path.read_bytes()) | more, [path])


@pytest.fixture
def base(tmp_path):
    return load(tmp_path / "lib/base.yaml", BASE)


def test_a_taken_study_equals_its_source_and_references_start_in_their_own_file(base, tmp_path):
    taken = load(tmp_path / "mine/c.yaml", "studies: [{$ref: ../lib/base.yaml#copy}]")
    assert taken.studies == [base.study("copy")]
    assert taken.studies[0].experiment("second").model("nc").epochs == 7


def test_some_models_are_taken_and_keys_beside_the_reference_replace_its_own(base, tmp_path):
    text = """
    studies:
      - $ref: lib/base.yaml#base
        experiments:
          - name: first
            seeds: {$ref: lib/base.yaml#copy.experiments.second.seeds}
            models: [{$ref: lib/base.yaml#base.first.sim2hw}, {$ref: lib/base.yaml#base.first.nc, steps: 2}]
    """
    (experiment,) = load(tmp_path / "c.yaml", text, set="base.first.sim2hw.epochs=5").studies[0].experiments
    sim2hw, nc = experiment.models[:2]
    assert (experiment.seeds, sim2hw.epochs, nc.epochs, nc.steps) == ([3, 4], 5, 7, 2)


def test_the_readmes_example_finds_the_shipped_configs_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    readme = (ROOT / "config/README.md").read_text(encoding="utf-8")
    (example,) = (block for block in re.findall(r"```yaml\n(.*?)```", readme, re.DOTALL) if "$ref" in block)
    config = load(tmp_path / "c.yaml", example)
    (taken,) = config.study("hvnet").experiments
    whole = load(ROOT / "config/hvnet.yaml").study("hvnet").experiment("paper-split")
    assert (taken.split, taken.seeds, taken.models[0]) == (whole.split, whole.seeds, whole.model("sim2hw"))
    assert config.study("mine").experiments[0].split == whole.split


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("studies: [{$ref: lib/bose.yaml#base}]", "there is no file"),
        ("studies: [{$ref: lib/base.yaml#bose}]", "there is no bose (did you mean base?)"),
        ("studies: [{$ref: lib/base.yaml}]", "it needs a file, a # and a path"),
        ("studies: [{$ref: 3}]", "it needs a file, a # and a path"),
        ("studies: [{$ref: lib/base.yaml#base.first.seeds, name: s}]", "no key can stand beside it"),
        ("studies: [{$ref: c.yaml#s, name: s}]", "contains itself"),
        ("studies: &all [*all]", "contains itself"),
        ("$ref: lib/base.yaml#base", "works only below studies and scorecard"),
        ("training: {$ref: lib/base.yaml#training}", "works only below studies and scorecard"),
        ("studies: [{$ref: broken.yaml#s}]", "broken.yaml is not valid YAML"),
    ],
)
def test_a_wrong_reference_is_named(base, tmp_path, text, message):
    (tmp_path / "broken.yaml").write_text("studies: [")
    with pytest.raises(HopcastError, match=re.escape(message)):
        load(tmp_path / "c.yaml", text)
