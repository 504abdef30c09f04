"""Times of the shared clock as text that reads back exactly."""

from decimal import Decimal

from hopcast.base.units import PS_PER_S
from hopcast.formats.tsn_files.converted import time_text


def clock_time(time_s: float) -> str:
    """Such a time is whole picoseconds."""
    return time_text(Decimal(round(time_s * PS_PER_S)).scaleb(-12)) if time_s else "0 us"
