"""Sure ends for a source that knows only the packets that arrive, and their loss.

With a loss, a share q of the sent packets is a larger share of those that arrive. So a limit on one quantile
must hold for a higher one.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hopcast.answers.answer import Estimate, Interval, text_where, texts
from hopcast.base.arrays import Floats, Texts
from hopcast.tables.statistics import QUANTILES, slo_name
from hopcast.tables.value_text import loss_text

NO_MAXIMUM = "no model of measured equipment can confirm a maximum"
# A loss that was never seen moves no quantile, if it is surely under this share of the packets beyond it.
NEGLIGIBLE_SHARE = 0.2
_LEVELS = QUANTILES | {"max_s": 1.0}


def _quantile_ends(name: str, arriving: Mapping[str, Estimate], loss: Estimate) -> Interval:
    level = _LEVELS[name]
    most_loss = np.nan_to_num(loss.likely.high, nan=1.0)
    is_negligible = ~(loss.value > 0) & (most_loss <= NEGLIGIBLE_SHARE * (1 - level))
    least_level = level / np.maximum(1 - np.nan_to_num(loss.likely.low), 1e-12)
    most_level = np.where(is_negligible, level, level / np.maximum(1 - most_loss, 1e-12))
    low = np.zeros(len(most_loss))
    high = np.full(len(most_loss), np.inf)
    for other in _LEVELS.keys() & arriving.keys():
        ends = arriving[other].sure
        low = np.where(_LEVELS[other] <= least_level, np.maximum(low, ends.low), low)
        if other != "max_s":
            high = np.where(_LEVELS[other] >= most_level, np.minimum(high, ends.high), high)
    return Interval(low, high)


def _why_high(name: str, own: Estimate, high: Floats, loss: Estimate) -> Texts:
    if name == "max_s":
        return texts(len(high), NO_MAXIMUM)
    reasons = text_where(
        np.isnan(own.likely.high) & np.isinf(high), f"there is no interval for {slo_name(name)}"
    )
    for flow in np.flatnonzero(high > own.sure.high):
        reasons[flow] = f"it may lose up to {loss_text(loss.likely.high[flow])}, and lost packets are late"
    return reasons


def with_lost_as_late(arriving: Mapping[str, Estimate], loss: Estimate) -> dict[str, Estimate]:
    """Return the estimates with the `loss`, and with sure ends that count lost packets in each quantile."""
    estimates = {**arriving, "loss": loss}
    for name in (*_LEVELS, "mean_s", "min_s", "variance_s2"):
        own = arriving.get(name) or Estimate.unknown(len(loss.value))
        sure = _quantile_ends(name, arriving, loss) if name in _LEVELS else own.sure
        estimates[name] = replace(
            own, sure=sure, unwidened=sure, why_high=_why_high(name, own, sure.high, loss)
        )
    return estimates
