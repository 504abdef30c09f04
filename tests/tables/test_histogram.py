import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopcast.tables.histogram import LatencyHistograms
from hopcast.tables.histogram_table import HISTOGRAMS
from hopcast.tables.statistics import QUANTILES


def recorded(*samples):
    histograms = LatencyHistograms(len(samples))
    for flow, sample in enumerate(samples):
        for part in np.array_split(np.array(sample, np.int64), 3):
            histograms.record(np.full(len(part), flow, np.int32), part)
    return histograms


@given(st.lists(st.integers(1, 10**17), min_size=1, max_size=300))
def test_statistics_agree_with_numpy(sample):
    row, seconds = recorded(sample).statistics().iloc[0], np.array(sample) / 1e12
    assert row["packets"] == len(sample)
    assert [row["min_s"], row["max_s"], row["mean_s"]] == pytest.approx(
        [seconds.min(), seconds.max(), seconds.mean()], rel=1e-9, abs=0
    )
    assert row["variance_s2"] == pytest.approx(seconds.var(), rel=1e-6, abs=1e-24 * seconds.max() ** 2)
    for name, level in QUANTILES.items():
        assert row[name] == pytest.approx(np.quantile(seconds, level), rel=0.002, abs=0)


def test_packets_that_met_no_queue_keep_their_exact_latency():
    row = recorded([3_386_000] * 80 + [3_386_001] + [9_000_000] * 19).statistics().iloc[0]
    assert row["p25_s"] == row["p75_s"] == row["min_s"] == 3.386e-6


def test_a_flow_without_packets_has_no_latency():
    row = recorded([5], []).statistics().iloc[1]
    assert row["packets"] == 0
    assert row.drop("packets").isna().all()


def test_distribution_pools_the_flows_and_stops_where_the_packets_do():
    rng = np.random.default_rng(0)
    samples = [rng.integers(10**6, 10**7, 900), rng.integers(10**8, 10**9, 300)]
    curve = recorded(*samples).distribution()
    assert curve["quantile"].max() == pytest.approx(0.999)
    expected = np.quantile(np.concatenate(samples) / 1e12, curve["quantile"])
    np.testing.assert_allclose(curve["latency_s"], expected, rtol=0.002)


def test_histograms_come_back_from_their_table_and_can_go_on(tmp_path):
    before = recorded([5, 900, 10**9], [], [7] * 4)
    HISTOGRAMS.write(before.to_frame(), tmp_path / "h")
    after = LatencyHistograms.from_frame(HISTOGRAMS.read(tmp_path / "h"))
    for histograms in (before, after):
        histograms.record(np.array([1, 2], np.int32), np.array([10**6, 3]))
    assert after.statistics().equals(before.statistics())


def test_adding_histograms_is_recording_all_their_packets():
    rng, whole, summed = np.random.default_rng(0), LatencyHistograms(4), LatencyHistograms(4)
    for flows, least_ps in (([0, 1], 5000), ([1, 2], 5000), ([0, 2], 70)):
        numbers = rng.choice(flows, 500).astype(np.int32)
        latencies_ps = least_ps + (rng.random(500) < 0.5) * rng.integers(10**7, size=500)
        part = LatencyHistograms(4)
        for histograms in (whole, part):
            histograms.record(numbers, latencies_ps)
        summed.add(part)
    np.testing.assert_allclose(summed.statistics(), whole.statistics(), rtol=1e-9)
