"""From a network file's entry to its transfers. A mistake raises a ValueError."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from hopcast.formats.network_file.document import Document, trace_path
from hopcast.formats.network_file.kind_keys import settings_of
from hopcast.formats.network_file.schema import FlowEntry
from hopcast.formats.network_file.transfer_sizes import CdfEntry
from hopcast.formats.network_file.values import Segments
from hopcast.formats.transfers.cdf_file import read_cdf
from hopcast.formats.transfers.list_file import read_transfer_list
from hopcast.network.model import Network
from hopcast.network.traffic import SizeDistribution, TransferList, Transfers

# Each of these keys says how often transfers start.
PACE_KEYS = ("rate", "load", "period")
# What a flow with a load offers until its network exists, and `at_loads` can work the rate out.
_UNTIL_LOADED_BPS = 1e6


class TransferFiles:
    """Reads each file once, however many flows name it."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._read_cdf = cache(read_cdf)
        self._read_list = cache(read_transfer_list)

    def sizes_of(self, entry: FlowEntry, segment_bits: float) -> SizeDistribution | TransferList:
        given = dict(entry.traffic)
        sizes = given["sizes"]
        if bool(sizes) == bool(given["file"]):
            raise ValueError(
                "transfers take either sizes or a file, as in traffic: {model: transfers, sizes: 20 kB}"
            )
        if given["file"]:
            return self._read_list(trace_path(self._document, given["file"]))
        if isinstance(sizes, CdfEntry):
            return self._read_cdf(trace_path(self._document, sizes.file), sizes.unit, segment_bits)
        return SizeDistribution.of_shares((each.size, each.share) for each in sizes)


def pace_key(own: FlowEntry, entry: FlowEntry) -> str:
    """Return which of `PACE_KEYS`, or `matrix`, says how often they start. Its own overrides a default."""
    if own.matrix and own.matrix.has_rates:
        own.refuse(
            {key: f"a matrix of rates takes no {key}: make its cells plain shares" for key in PACE_KEYS}
        )
        return "matrix"
    keys = [key for key in PACE_KEYS if own.states(key)] or [key for key in PACE_KEYS if entry.states(key)]
    if not keys:
        raise ValueError("transfers with sizes need a rate, a load or a period")
    if len(keys) > 1:
        owner = "it has" if own.states(keys[0]) else "the defaults have"
        raise ValueError(f"{owner} both a {keys[0]} and a {keys[1]}: give this flow one of them")
    if own.matrix and keys == ["period"]:
        raise ValueError("a matrix shares out a rate or a load, and takes no period")
    return keys[0]


def transfers_of(own: FlowEntry, entry: FlowEntry, files: TransferFiles, segment_bits: float) -> Transfers:
    """It has no senders and receivers yet. `segment_bits` is the payload of a full segment."""
    sizes = files.sizes_of(entry, segment_bits)
    settings = settings_of(entry.traffic, Transfers.keys)
    settings |= {
        name: each.number * segment_bits for name, each in settings.items() if isinstance(each, Segments)
    }
    transfers = Transfers(**settings)
    first_bits, most_bits = transfers.initial_window_bits, transfers.max_window_bits
    if first_bits and most_bits and first_bits > most_bits:
        raise ValueError("its initial_window is larger than its max_window")
    if isinstance(sizes, TransferList):
        return replace(transfers, listed=sizes)
    transfers = replace(transfers, sizes=sizes)
    match pace_key(own, entry):
        case "period":
            return replace(transfers, period_s=entry.period, offset_s=entry.offset)
        case "load":
            return replace(transfers, offered_bps=_UNTIL_LOADED_BPS)
        case "matrix" if own.matrix:
            return replace(transfers, offered_bps=own.matrix.total)
    return replace(transfers, offered_bps=entry.rate)


def unfit_transfer_keys(transfers: Transfers) -> dict[str, str]:
    unfit = {
        "shaper": "transfers take no shaper: their max_window or the first link's rate limits them",
        "split": "each transfer is hashed onto one path by itself, so transfers take no split",
    }
    if not transfers.period_s:
        unfit |= {key: f"transfers take no {key} unless they have a period" for key in ("offset", "clock")}
    if transfers.listed:
        for key in (*PACE_KEYS, "offset", "clock"):
            unfit[key] = f"a list of transfers takes no {key}, since it has its own times"
        for key in ("senders", "receivers", "matrix"):
            unfit[key] = f"a list of transfers takes no {key}: give it a path, or from and to"
    return unfit


def at_loads(network: Network, loads: Mapping[range, float]) -> Network:
    """Scale each range of flows, so that it keeps its busiest link busy for that share of the time."""
    flows = list(network.flows)
    for indices, load in loads.items():
        factor = load / _busiest_share(network, indices)
        for index in indices:
            flows[index] = flows[index].scaled(factor)
    return replace(network, flows=tuple(flows)) if loads else network


def _busiest_share(network: Network, indices: Iterable[int]) -> float:
    shares = np.zeros(len(network.links))
    for index in indices:
        for links, _, loads in network.transfer_loads_of(index):
            shares[links] += loads
    return float(shares.max())
