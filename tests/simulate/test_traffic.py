"""What the sources send. Every flow offers a million packets a second."""

import numpy as np
import pytest
from scipy import stats
from support import line

from hopcast.network.flow import Flow, Shaper
from hopcast.network.traffic import Autocorrelated, Cbr, Gamma, Modulated, OnOff, Poisson
from hopcast.network.traffic.gamma_strips import strips_of
from hopcast.simulate.traffic.sources import Sources


def packets(traffic, seconds=1, **flow):
    network = line([Flow("f", ("a", "b"), 1e9, 1000, traffic, **flow)])
    return Sources(network, np.zeros(1, np.int64), 0, {}).until(int(seconds * 1e12), 10**7)


def gaps_us(traffic, seconds=1):
    return np.diff(packets(traffic, seconds)["sent_ps"]) / 1e6


def lag_1(series):
    return np.corrcoef(series[:-1], series[1:])[0, 1]


@pytest.mark.parametrize(
    "traffic",
    [
        Poisson(),
        Cbr(),
        Gamma(0.5),
        OnOff(1e-5, 3e-5),
        OnOff(2e-6, 5e-6, True),
        Autocorrelated(0.7),
        Modulated(0.7, 1),
    ],
    ids=repr,
)
def test_mean_rate(traffic):
    assert len(packets(traffic, 2)) == pytest.approx(2e6, rel=0.01)


@pytest.mark.parametrize(
    ("traffic", "shape"),
    [(Poisson(), 1), *((Gamma(k), k) for k in (0.5, 1, 1 + 1e-12, 1.1, 3, 400))],
    ids=repr,
)
def test_independent_gaps_have_their_distribution_into_the_tail(traffic, shape):
    gaps, law = gaps_us(traffic, 2), stats.gamma(shape, scale=1 / shape)
    assert stats.kstest(gaps, law.cdf).statistic < 0.0015
    assert (gaps > law.isf(1e-4)).sum() == pytest.approx(200, abs=45)  # beyond the ziggurats' last layer
    assert abs(lag_1(gaps)) < 0.003


def test_thousands_of_gamma_shapes_get_small_tables_and_exact_gaps():
    shapes = np.linspace(1.5, 9, 10_000).tolist()
    assert len(strips_of(tuple(shapes))[0]) < 200_000
    flows = [Flow(f"f{shape}", ("a", "b"), 1, 1000, Gamma(shape)) for shape in shapes]
    flows[0] = Flow("f", ("a", "b"), 1e9, 1000, Gamma(1.5))
    sent = Sources(line(flows), np.arange(len(flows)), 0, {}).until(2 * 10**12, 10**7)
    gaps, law = np.diff(sent["sent_ps"][sent["hop"] == 0]) / 1e6, stats.gamma(1.5, scale=1 / 1.5)
    assert stats.kstest(gaps, law.cdf).statistic < 0.0015
    assert (gaps > law.isf(1e-4)).sum() == pytest.approx(200, abs=45)


def test_cbr_is_constant():
    assert set(gaps_us(Cbr(), 0.01)) == {1}


def test_bnnetsimulators_on_off_has_constant_gaps_while_it_is_on():
    """A period has 10 packets on average, so a tenth of the gaps span a silence."""
    gaps = gaps_us(OnOff(5e-6, 5e-6, opening_packet=True))
    assert np.isclose(gaps, 5 * np.log(1 + 1 / 9)).mean() == pytest.approx(0.9, abs=0.002)


def test_on_off_counts_are_as_bursty_as_an_interrupted_poisson_process():
    on, off, window = 10, 30, 20
    sent_us = packets(OnOff(on * 1e-6, off * 1e-6), 3)["sent_ps"] / 1e6
    counts = np.bincount((sent_us // window).astype(int))
    decay, rate_variance = 1 / on + 1 / off, off / on
    variance = window + 2 * rate_variance * (window / decay - (1 - np.exp(-decay * window)) / decay**2)
    covariance = rate_variance * ((1 - np.exp(-decay * window)) / decay) ** 2
    assert counts.var() == pytest.approx(variance, rel=0.02)
    assert lag_1(counts) == pytest.approx(covariance / variance, abs=0.01)


def test_autocorrelated_gaps_are_exponential_with_the_given_gaussian_correlation():
    gaps = gaps_us(Autocorrelated(0.7))
    assert stats.kstest(gaps, "expon").statistic < 0.004
    assert lag_1(stats.norm.isf(np.exp(-gaps - 1e-7))) == pytest.approx(0.7, abs=0.005)


def test_modulated_gaps_have_the_variance_and_correlation_of_their_series():
    logs, variance = np.log(gaps_us(Modulated(0.8, 1.2)) + 1e-7), 1.2**2 + np.pi**2 / 6
    assert logs.var() == pytest.approx(variance, rel=0.015)
    assert lag_1(logs) == pytest.approx(0.8 * 1.2**2 / variance, abs=0.005)


def test_sizes_come_in_their_shares():
    mix = ((100, 0.1), (500, 0.05), (900, 0.45), (1200, 0.3), (1500, 0.1))
    sizes, counts = np.unique(packets(Poisson(), size_mix=mix)["bits"], return_counts=True)
    assert dict(zip(sizes, counts / counts.sum(), strict=True)) == pytest.approx(dict(mix), abs=0.002)


@pytest.mark.parametrize(("rate_bps", "used_bits"), [(0.5e9, 1700), (1e9, 1700), (1.2e9, 5000)])
def test_a_shaped_flow_never_exceeds_its_token_bucket(rate_bps, used_bits):
    """A shaper that is no faster than its flow never saves up more than one packet's tokens."""
    sent = packets(OnOff(1e-5, 3e-5), shaper=Shaper(rate_bps, 5000), size_mix=((300, 0.5), (1700, 0.5)))
    bits = sent["bits"].astype(float)
    surplus = bits.cumsum() - rate_bps * sent["sent_ps"] / 1e12
    assert (surplus - np.minimum.accumulate(surplus - bits)).max() == pytest.approx(
        used_bits, abs=0.01 if used_bits == 5000 else 1
    )
    assert bits.sum() == pytest.approx(min(rate_bps, 1e9), rel=0.02)
