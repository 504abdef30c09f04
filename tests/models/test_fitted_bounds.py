from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from support import line

from hopcast.base.errors import HopcastError
from hopcast.bounds.bound_engines import bound_networks
from hopcast.config.bounds import BuiltinBound
from hopcast.config.installations import Dnc
from hopcast.config.kinds.nc_gnn import NcGnn
from hopcast.config.service_curves import FittedBounds, ServiceCurves
from hopcast.features.describe import describe
from hopcast.features.join import with_bounds
from hopcast.features.shards import Shards
from hopcast.models.path.fitted_bounds import ANALYSES, with_fitted_bounds
from hopcast.models.path.service_curve_fit import fit_service_curves, least_that_holds

CURVES = ServiceCurves(
    spare_rate_share=0.5, least_latency_s=1e-4, cause="node-load", doubling_bps=4e8, exponent=2
)


def bounded(network):
    return with_bounds(describe([network]), bound_networks([network], BuiltinBound(), Dnc()))


def bounds_s(features, curves):
    return np.vstack([with_fitted_bounds(each, curves).flows[ANALYSES] for each in features.each_network()])


def test_a_ports_rate_and_latency_by_hand():
    network = bounded(line(["ab", "bc"], [1e8, 1e8]))
    rate_bps, burst_bits, fixed_s = network.flows.loc[0, ["rate_bps", "burst_bits", "fixed_delay_s"]]
    # Both flows visit b, which is the busier node of both links.
    expected_s = 1e-4 * (1 + 2**2) + burst_bits / ((1e8 + rate_bps) / 2) + fixed_s
    for values in ({"doubling_bps": rate_bps}, {"cause": "link-rate", "doubling_bps": 2e8}):
        np.testing.assert_allclose(bounds_s(network, CURVES.model_copy(update=values)), expected_s)


def test_an_overload_takes_only_the_bounds_that_it_reaches():
    whole = bounds_s(bounded(line(["ab", "abc"], [1e8, 1e8])), CURVES)
    overloaded = bounds_s(bounded(line(["ab", "abc"], [1e8, 1])), CURVES)
    assert np.isinf(overloaded[1]).all() and np.array_equal(overloaded[0], whole[0])
    assert np.isinf(bounds_s(bounded(line(["ab"], [1])), CURVES)).all()


def test_the_margin_counts_networks_and_one_more():
    """Of 39 networks, one may be missed at 95%, however many flows it has."""
    needed = np.array([*range(38), *[100] * 64], float)
    weights = np.array([1] * 38 + [1 / 64] * 64)
    assert least_that_holds(needed, weights, 0.95) == 37
    assert least_that_holds(needed, weights, 0.96) == 100
    assert least_that_holds(needed[:5], weights[:5], 0.95) == 4


@pytest.mark.parametrize("cause", ["node-load", "link-rate"])
def test_the_fit_comes_close_to_curves_that_made_the_labels(features, cause):
    labels_s = bounds_s(features, CURVES.model_copy(update={"cause": cause})).min(axis=1)
    planted = replace(features, flows=features.flows.assign(p99_s=labels_s))
    curves = fit_service_curves(Shards.of(planted), FittedBounds(statistic="p99_s"))
    ratio = bounds_s(features, curves).min(axis=1) / labels_s
    assert (curves.spare_rate_share, curves.cause, curves.exponent) == (0.5, cause, 2)
    assert ratio.min() > 1 - 1e-9 and ratio.max() < 1.1


def test_it_says_what_it_lacks(features):
    unlabelled = replace(features, flows=features.flows.assign(p99_9_s=np.nan))
    with pytest.raises(HopcastError, match="a label for p99_9_s"):
        fit_service_curves(Shards.of(unlabelled), FittedBounds())
    with pytest.raises(ValidationError, match="needs bounds_input"):
        NcGnn(kind="nc-gnn", bounds_input=False, fitted_bounds={})
