"""The shipped models on small networks whose answer queueing theory knows."""

import pytest
from against_theory import (
    ONE_SIZE,
    SKEWED_SIZES,
    TWO_SIZES,
    compared,
    crowded,
    mg1k,
    one_queue,
    priority,
    router_cases,
    tandem,
)

from hopcast.trained.extent import NOISY_RUN

CASES = [
    one_queue("M/D/1", 0.9, ONE_SIZE, 1),
    one_queue("M/G/1/K", 1.0, SKEWED_SIZES, 3, 8),
    priority((0.1, 0.7), TWO_SIZES),
    tandem(0.7, (2, 1, 1.5), 4),
]


def test_the_theory_gives_textbook_values():
    assert mg1k(0.5, ONE_SIZE, 64).mean_s == pytest.approx(0.15)
    assert mg1k(0.9, TWO_SIZES, 1).loss == pytest.approx(0.9 / 1.9)  # Erlang's loss formula
    # At a load of 0.1, nine packets in ten do not wait.
    assert mg1k(0.1, ONE_SIZE, 64).p90_s == pytest.approx(0.1, abs=2e-4)


@pytest.mark.parametrize("model", ["simulation", "mhnet"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.family)
def test_a_model_agrees_with_theory_and_never_meets_an_slo_under_it(case, model):
    rows = compared(case, model)
    assert rows["outside_range"].isna().all()
    assert rows["mean_s"].tolist() == pytest.approx(rows["true_mean_s"].tolist(), rel=0.05)
    assert rows["loss"].tolist() == pytest.approx(rows["true_loss"].tolist(), abs=0.005)
    assert not rows["verdict"].str.startswith("meets").any()
    assert model != "simulation" or (rows["verdict"] == "misses").all()


def test_mhnet_stays_under_pollaczek_khinchine_on_a_nearly_full_link():
    rows = compared(one_queue("M/D/1", 0.945, ONE_SIZE, 9), "mhnet")
    assert rows["mean_s"].between(0.9, 0.96).all()


def test_a_busy_queue_that_gets_only_a_short_simulation_is_outside_mhnets_range():
    rows = compared(crowded(tandem(0.9, (2, 1), 3)), "mhnet")
    assert (rows["outside_range"] == NOISY_RUN).all()


def test_hvnet_never_answers_below_theory():
    *_, fullest = router_cases()
    rows = compared(fullest, "hvnet")
    assert (rows["mean_s"] >= rows["true_mean_s"]).all()
