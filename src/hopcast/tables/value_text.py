"""A statistic's value as people read it."""

import math

from hopcast.base.units import format_rate, format_time
from hopcast.tables.transfer_statistics import SLOWDOWN, TransferStatistic


def value_text(name: str, value: float) -> str:
    """A variance is shown as the jitter, which is its root."""
    if name == "loss":
        return loss_text(value)
    if name == "goodput_bps":
        return format_rate(value)
    if of_transfers := TransferStatistic.named(name):
        if math.isinf(value):
            return "∞"
        if of_transfers.measure == SLOWDOWN:
            return "-" if math.isnan(value) else f"{float(f'{value:.4g}'):,.12g}"
    return format_time(value**0.5 if name == "variance_s2" else value)


def loss_text(loss: float) -> str:
    return "-" if math.isnan(loss) else f"{100 * loss:.3g}%"
