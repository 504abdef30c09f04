from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import ROOT, fitted, held_out_rows, line

from hopcast.base.error_measures import mape_percent
from hopcast.base.errors import HopcastError
from hopcast.base.seeds import stream
from hopcast.config.load import load_config
from hopcast.config.models import MODEL
from hopcast.config.recipe import Recipe
from hopcast.config.simulate import BuiltinSimulation
from hopcast.config.splits import Split
from hopcast.datasets.random_networks import generate_network
from hopcast.features.build import build
from hopcast.features.shards import Shards
from hopcast.network.equipment import Device, Equipment
from hopcast.network.flow import Flow
from hopcast.pipeline import pretraining_plan
from hopcast.pipeline.fingerprint import modules_behind
from hopcast.pipeline.planned_job import Job
from hopcast.training.job import TrainingJob
from hopcast.training.pretraining.draws import equipment_around, network_like
from hopcast.training.pretraining.pretrain import pretrain
from hopcast.training.pretraining.simulated_labels import SOURCE, Draws, simulated_features
from hopcast.training.splits import networks_in, split_networks

EQUIPMENT = "version: 1\nsource: test\nkinds:\n  default: {delay: 20 us}\n"
TARGETS = ["mean_s", "p90_s"]


@pytest.fixture(scope="module", autouse=True)
def little_work():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hopcast.training.pretraining.simulated_labels.PACKET_HOPS", 5e3)
        patch.setattr("hopcast.training.probe_fitting.STEPS", 1)
        yield


@pytest.fixture(scope="module")
def described():
    flows = [Flow(path, tuple(path), 2e7, 4000) for path in ("ab", "abc", "bcd", "abcd")]
    recipe = Recipe(detail="flows", simulation=BuiltinSimulation(duration_s=0.02), keeps_networks=True)
    return build([line(flows, [2e8] * 3)], recipe)


def drawn(described, first=0, end=2, seed=0, spread=0.25, **more):
    return simulated_features(described, EQUIPMENT, Draws(seed, first, end, spread, **more))


def test_a_drawn_network_has_the_measured_links_and_paths_with_other_traffic_that_fits():
    measured = generate_network("measured", 0)
    networks = [network_like(measured, "drawn", 0.5, stream(0, number)) for number in range(5)]
    for network in networks:
        assert network.links == measured.links and len(network.flows) == len(measured.flows)
        assert {flow.path for flow in network.flows} < {flow.path for flow in measured.flows}
        assert max(network.link_utilisations()) <= 0.5 + 1e-9 < max(measured.link_utilisations())
    assert len({sum(network.link_loads_bps()) for network in networks}) == 5


def test_drawn_equipment_lies_around_the_calibrated_one_and_gains_no_effect():
    calibrated = Equipment({"router": Device(delay_s=1e-5, packets_per_s=1e6), "host": Device()})
    draws = [equipment_around(calibrated, 0.2, stream(0, number)).devices for number in range(400)]
    logs = np.log([[each["router"].delay_s / 1e-5, each["router"].packets_per_s / 1e6] for each in draws])
    assert logs.mean(axis=0) == pytest.approx([0, 0], abs=0.03)
    assert logs.std(axis=0) == pytest.approx([0.2, 0.1], rel=0.1)
    assert all(each["host"] == Device() and each["router"].buffer_bits is None for each in draws)
    assert equipment_around(calibrated, 0, stream(0)) == calibrated


def test_the_labels_have_the_equipment_and_the_inputs_only_if_the_model_takes_it(described):
    def added_us(features):
        flows = features.flows
        return ((flows["min_s"] - flows["sim_min_s"]) / (flows["hops"] + 1) * 1e6).to_numpy()

    assert added_us(drawn(described, spread=0)) == pytest.approx(20, rel=0.02)
    assert added_us(drawn(described, end=1, spread=0, has_calibrated_inputs=True)) == pytest.approx(
        0, abs=0.4
    )
    first, second = added_us(drawn(described)).reshape(2, -1)
    assert np.ptp(first) < 0.5 < abs(first[0] - second[0])


def test_a_network_depends_on_its_seed_and_number_but_not_on_its_job_or_a_measured_latency(described):
    second = drawn(described).select(["simulated-1"]).flows
    labelled = replace(described, flows=described.flows.assign(mean_s=1.0, min_s=0.5))
    pd.testing.assert_frame_equal(drawn(labelled, first=1).flows, second)
    assert not drawn(described, first=1, seed=1).flows.equals(second)


def test_members_start_from_the_pretraining_and_count_only_measured_networks(described):
    def hopcast(**settings):
        return MODEL.validate_python({"kind": "hopcast", "members": 2} | settings)

    simulated = Shards.of(drawn(described, end=12, spread=0))
    start = pretrain(simulated, TrainingJob(hopcast(epochs=30), [*TARGETS, "loss"]))
    # Other draws stand in for measurements, and one step that is too small to teach anything for a training.
    measured = drawn(described, first=20, end=25, spread=0)
    measured = replace(measured, sources=measured.sources | {"labels": "lab"})
    split = split_networks(measured.networks, {}, Split(test_share=0.4))
    idle = hopcast(epochs=1, learning_rate=1e-12)
    tuned, new = (fitted(measured, split, idle, TARGETS, start=each) for each in (start, None))

    def error(model):
        rows = held_out_rows(model, measured, split)
        return mape_percent(rows["actual"], rows["predicted"])

    assert error(tuned) < 0.7 * error(new)
    header = tuned.header
    training = sorted(networks_in(split, "train", 0))
    assert sorted(header.seen_networks) == sorted(header.folds[0] + header.folds[1]) == training
    assert header.intervals and (header.sources["labels"], header.sources["pretraining"]) == ("lab", SOURCE)
    again = fitted(measured, split, idle, TARGETS, start=tuned)
    assert again.header.sources["pretraining"] == f"lab, after {SOURCE}"


def job_of(model=None, dataset="hvnet", simulate=None, **experiment):
    models = [{"kind": "hopcast", "pretrain": {"networks": 600, "epochs": 3}} | (model or {})]
    experiments = [{"name": "e", "models": models, "seeds": [4, 5]} | experiment]
    study = {"name": "s", "dataset": dataset, "simulate": simulate or {"engine": "builtin"}}
    config = load_config({"studies": [study | {"experiments": experiments}]})
    return Job(config, {"study": "s", "experiment": "e", "model": "hopcast", "fold": "0", "seed": "5"})


@pytest.mark.parametrize(("point", "seed"), [("", 4), ("/networks-8", 5)])
def test_seeds_share_the_simulations_unless_each_draws_its_own_measured_networks(point, seed):
    job = job_of(training_networks=[8, "all"]).at(model=f"hopcast{point}")
    folder = f"results/s/experiments/e/hopcast{point}/pretraining"
    assert pretraining_plan.start_model(job) == [f"{folder}/fold-0.seed-5/model.safetensors"]
    shards = {path.rpartition("/")[0] for path in pretraining_plan.simulated_features(job)}
    assert shards == {f"{folder}/fold-0.seed-{seed}/job-{number}" for number in (0, 1)}
    assert pretraining_plan.calibrated_model(job).endswith(
        f"/calibrated-simulation{point}/fold-0.seed-{seed}.safetensors"
    )
    draws = [pretraining_plan.draws(job.at(job=number)) for number in (0, 1)]
    assert [(each["first"], each["end"]) for each in draws] == [(0, 500), (500, 600)]


def test_the_later_training_does_not_repeat_the_pretraining_whose_code_repeats_no_other_model():
    settings = pretraining_plan.settings(job_of())
    assert settings == pretraining_plan.settings(job_of({"epochs": 9, "members": 3}))
    assert settings != pretraining_plan.settings(job_of({"hidden_size": 9}))
    assert MODEL.validate_python(settings).epochs == 3
    for script in ("train_model", "run_trial", "predict_held_out"):
        assert "hopcast.training.pretraining" not in modules_behind(ROOT / f"workflow/scripts/{script}.py")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"calibrate": False}, "add calibrated-simulation"),
        ({"dataset": "generated"}, "add calibrated-simulation"),
        ({"simulate": {"engine": "published"}}, "must have the built-in engine"),
        ({"model": {"start_from": "hvnet"}}, "not both"),
        ({"model": {"search": {}}}, "search.space without hidden_size"),
    ],
    ids=str,
)
def test_a_pretraining_that_cannot_work_is_refused_before_any_job(given, message):
    with pytest.raises(HopcastError, match=message):
        job_of(**given)
