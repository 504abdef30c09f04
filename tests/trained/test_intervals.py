"""Coverage is always measured on networks that the calibration did not have."""

import numpy as np
import pytest
from scipy.stats import norm

from hopcast.trained.intervals import calibrate, conformal_factor, is_for_fitting


def names(sizes):
    return np.repeat([f"n{number}" for number in range(len(sizes))], sizes)


def reach(intervals, side, risks):
    scaled = (risks - intervals.risk_means) / intervals.risk_deviations
    *slopes, constant = getattr(intervals, side)[0]
    return np.exp(scaled.clip(-3, 3) @ slopes + constant)


def test_a_new_network_passes_each_end_one_time_in_twenty_at_the_most():
    """The errors are nearly all their network's, and so are six risks that say nothing."""
    rng, sizes, misses = np.random.default_rng(0), [30] * 60, []
    for _ in range(100):
        errors = rng.normal(0, 0.3, 60).repeat(sizes) + rng.normal(0, 0.03, sum(sizes))
        intervals = calibrate(errors[:, None], names(sizes), rng.normal(size=(60, 6)).repeat(sizes, axis=0))
        risks = rng.normal(size=(500, 6))
        misses.append(
            [norm.sf(reach(intervals, side, risks), scale=0.3015).mean() for side in ("down", "up")]
        )
    assert np.mean(misses, axis=0) == pytest.approx([0.04, 0.04], abs=0.012)


def test_the_intervals_widen_with_the_risk_and_hold_at_both_its_ends():
    rng = np.random.default_rng(0)
    risks = rng.normal(size=(2, 12_000, 1))
    known, new = rng.normal(0, 0.1 * np.exp(0.5 * risks))
    intervals = calibrate(known, names([20] * 600), risks[0])
    inside = (-reach(intervals, "down", risks[1]) < new[:, 0]) & (
        new[:, 0] < reach(intervals, "up", risks[1])
    )
    is_risky = risks[1, :, 0] > 0
    assert [inside[is_risky].mean(), inside[~is_risky].mean()] == pytest.approx([0.9, 0.9], abs=0.025)


def test_the_widths_and_the_ends_come_from_different_networks():
    rng, networks = np.random.default_rng(0), names([20] * 60)
    errors, risks = rng.normal(size=(2, len(networks), 1))
    fitting = is_for_fitting(networks)
    assert len(set(networks[fitting])) == 20 and not set(networks[fitting]) & set(networks[~fitting])
    (usual,) = calibrate(errors, networks, risks).up
    (doubled,) = calibrate(np.where(fitting[:, None], errors, 2 * errors), networks, risks).up
    assert doubled == pytest.approx([usual[0], usual[1] + np.log(2)])


def test_a_large_network_counts_no_more_than_a_small_one():
    sizes = [100_000] + [1] * 99
    # Of 100 networks and the new one, 96 are at or below 95.
    assert conformal_factor(np.arange(100.0).repeat(sizes), names(sizes)) == 95


def test_few_networks_give_plain_intervals_that_no_single_flow_sets():
    errors = np.append(np.linspace(-1, 1, 500), [np.nan, 50])[:, None]
    intervals = calibrate(errors, names([50] * 9 + [52]), np.arange(502.0)[:, None])
    assert intervals.up[0][0] == intervals.down[0][0] == 0
    assert np.exp([intervals.down[0][1], intervals.up[0][1]]) == pytest.approx([0.95, 0.95], abs=0.01)
