"""What to tell the user when a measured path decides a verdict, or keeps it open."""

import math

from hopcast.calibrate.sample import least_packets
from hopcast.calibrate.unexplained import Unexplained
from hopcast.tables.statistics import TARGETS, slo_name
from hopcast.tables.value_text import loss_text, value_text


def why_high(measured: Unexplained, name: str, added: float, is_grown: bool) -> str:
    """`added` is what the measurements add to the upper end. It `is_grown` if a hidden queue gave much."""
    packets = measured.sample.packets
    source = measured.source
    upper = measured.uppers[TARGETS.index(name)]
    if packets < least_packets(name):
        needed = f"a limit on {slo_name(name)} takes {least_packets(name):,} packets"
        return f"{needed}, and {source} had {packets:,.0f}"
    if is_grown:
        risk = "they may grow with more load, or be longer on another core of a node"
        return f"the file does not explain the waits in {source}, and {risk}"
    if name == "loss" or math.isinf(upper):
        lost = f"{source} lost {loss_text(measured.path.measured.get('loss', 0))}"
        if math.isinf(packets):
            return f"it may lose too many packets: {lost}"
        most = loss_text(measured.uppers[TARGETS.index("loss")])
        return f"it may lose too many packets: {lost}, and {packets:,.0f} packets allow for {most}"
    where = "in its direction" if measured.path.back else "at its ports"
    part = f"{value_text(name, max(added, 0))} of {slo_name(name)}"
    return f"{source} may have {part} that the file does not explain, and all of that may arise {where}"


def why_low(measured: Unexplained, name: str, low: float) -> str:
    shown = f"{slo_name(name)} at {value_text(name, low)} or more"
    if measured.path.back:
        return f"{measured.source} put {shown}, on its way or on the way back"
    return f"{measured.source} puts {shown}"
