import os
import socket
from dataclasses import replace

import numpy as np
import pytest
from support import first_fold

from hopcast.base.errors import HopcastError
from hopcast.config.kinds.sim2hw import Sim2hw
from hopcast.config.search import Range, Search
from hopcast.training.job import TrainingJob
from hopcast.training.search import trial_run
from hopcast.training.search import tuner as tuner_module
from hopcast.training.search.trial_run import run_trial
from hopcast.training.search.trials import Trial, best_trial, with_settings
from hopcast.training.splits import networks_in

needs_nni = pytest.mark.skipif(not tuner_module.find_spec("nni"), reason="needs NNI")
JOB = TrainingJob(Sim2hw(kind="sim2hw"), ["mean_s"])
SPACE = {"x": Range(uniform=[0, 1]).for_nni}


def searched(rounds, space=SPACE, seed=0, fails=()):
    """As the workflow does it: each round in a new tuner."""
    settings, done = Search(trials=3 * rounds, startup_trials=5, trials_per_round=3), []
    for last in range(rounds):
        numbers = [settings.trials_of(number) for number in range(last + 1)]
        for trial in tuner_module.propose(space, seed, 5, numbers, done):
            failed = trial.number in fails or trial.settings is None
            done.append(
                trial if failed else trial.model_copy(update={"error": abs(trial.settings["x"] - 0.8)})
            )
    return done


@needs_nni
def test_the_replay_is_one_living_tuner_which_learns_and_opens_no_socket(monkeypatch):
    tuner_module.import_nni()
    from nni.algorithms.hpo.tpe_tuner import TpeTuner

    monkeypatch.setattr(socket, "socket", None)
    trials, tuner = searched(15, fails=[4, 7]), TpeTuner("minimize", 0, {"n_startup_jobs": 5})
    tuner.update_search_space(SPACE)
    for batch in np.split(np.array(trials, object), 15):
        assert [tuner.generate_parameters(trial.number) for trial in batch] == [
            trial.settings for trial in batch
        ]
        for trial in batch:
            if trial.error is None:
                tuner.trial_end(trial.number, False)
            else:
                tuner.receive_trial_result(trial.number, trial.settings, trial.error)
    assert np.median([trial.error for trial in trials[20:]]) < 0.2  # 0.3 for random draws
    assert searched(2, seed=1) != trials[:6]


@needs_nni
def test_a_space_that_runs_out_ends_the_search():
    trials = searched(2, {"x": Range(integer=[0, 2]).for_nni})
    assert sorted(trial.settings["x"] for trial in trials[:3]) == [0, 1, 2]
    assert trials[3].settings is None and best_trial(trials).settings == {"x": 1}


@needs_nni
def test_the_papers_space_gives_valid_settings():
    space = {
        key: values.for_nni for key, values in Sim2hw(kind="sim2hw", search=Search()).tuning.space.items()
    }
    models = [with_settings(JOB.settings, [t]) for t in tuner_module.propose(space, 0, 30, [range(30)], [])]
    assert {model.operator for model in models} == {"sage", "gatv2", "ggnn"}
    assert {model.layers for model in models} == {1, 2, 3, 4}


def test_without_nni_the_search_is_skipped_and_says_why(monkeypatch):
    monkeypatch.setattr(tuner_module, "find_spec", lambda name: None)
    best = best_trial([run_trial(trial, None, JOB) for trial in searched(2)])
    assert "NNI is not installed" in best.note
    assert with_settings(JOB.settings, [best]) == Sim2hw(kind="sim2hw")


def crash(fold, job):
    os._exit(9)


def diverge(fold, job):
    raise HopcastError("it diverged")


@pytest.mark.parametrize(
    ("settings", "fitting", "note"),
    [
        ({}, crash, "terminated abruptly"),
        ({}, diverge, "diverged"),
        ({"hidden_size": 0}, None, "hidden_size"),
    ],
)
def test_a_failed_trial_is_a_result(settings, fitting, note, monkeypatch):
    monkeypatch.setattr(trial_run, "fit", fitting)
    trial = run_trial(Trial(number=0, settings=settings), None, JOB)
    assert trial.error is None and note in trial.note
    with pytest.raises(HopcastError, match="every trial"):
        best_trial([trial])


def test_no_test_label_reaches_a_trial(features, split):
    def error_after_changing(role):
        flows = features.flows.copy()
        flows.loc[flows["network"].isin(networks_in(split, role, 0)), "mean_s"] *= 5
        fold = first_fold(replace(features, flows=flows), split)
        return run_trial(Trial(number=0, settings={"epochs": 2}), fold, JOB).error

    assert error_after_changing("left-out") == error_after_changing("test") != error_after_changing("train")
