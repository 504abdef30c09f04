"""The fragments of IP datagrams. Only the first has the ports, and a capture may show it after the others."""

from typing import Literal

import numpy as np
import pandas as pd

from hopcast.base.arrays import Flags, Ints
from hopcast.formats.traces.conversations import Conversations
from hopcast.formats.traces.packet_rows import Packets
from hopcast.formats.traces.traced import PS_PER_S

# A datagram's number is used again, so a first fragment from longer ago may be that of another datagram.
_USUAL_SPREAD_PS = PS_PER_S
# Fewer first fragments without their others are put down to loss.
_TELLING_SHARE = 0.01


def _is_first(packets: Packets) -> Flags:
    flags: Flags = packets["is_fragment"] & (packets["position"] == 0)
    return flags


def is_later(packets: Packets) -> Flags:
    flags: Flags = packets["is_fragment"] & (packets["position"] > 0)
    return flags


def owners_of_later(packets: Packets, owners: Ints, conversations: Conversations) -> Ints:
    """Return the conversation of each later fragment: that of its first one, or else the one in `owners`."""

    def by_time(is_meant: Flags) -> pd.DataFrame:
        columns = {name: packets[name][is_meant] for name in ("time_ps", "datagram")}
        hosts = conversations.without_ports(owners[is_meant])
        return pd.DataFrame({**columns, "hosts": hosts, "owner": owners[is_meant]}).sort_values(
            "time_ps", kind="stable"
        )

    firsts = by_time(_is_first(packets))
    later = by_time(is_later(packets))

    def matched(direction: Literal["backward", "nearest"], within_ps: int | None) -> "pd.Series[float]":
        pairs = pd.merge_asof(
            later, firsts, on="time_ps", by=["hosts", "datagram"], direction=direction, tolerance=within_ps
        )
        return pairs["owner_y"].set_axis(later.index)

    found = matched("backward", _USUAL_SPREAD_PS)
    if found.hasnans:
        found = found.fillna(matched("nearest", None)).fillna(later["owner"])
    return np.array(found.sort_index(), np.int64)


def check_whole(packets: Packets) -> None:
    """Refuse a conversation that was captured without its later fragments."""
    firsts = int(_is_first(packets).sum())
    if firsts > max(1, _TELLING_SHARE * len(packets)) and not is_later(packets).any():
        raise ValueError(
            f"it has only the first fragment of {firsts:,} datagrams, as when tcpdump filters by port. "
            "Capture by host, and give the port in the trace's filter."
        )
