"""From a network file's entry to its flow. A mistake raises a ValueError.

`own` is the entry as it was typed, and `entry` has the defaults filled in. A default that does not fit the
flow is ignored, and a key of its own that does not fit is refused.
"""

from collections.abc import Mapping
from functools import cache

from hopcast.formats.network_file.kind_keys import settings_of
from hopcast.formats.network_file.schema import FlowEntry
from hopcast.formats.network_file.slo import why_unfit
from hopcast.formats.network_file.to_transfers import TransferFiles, transfers_of, unfit_transfer_keys
from hopcast.network.flow import Flow, Shaper
from hopcast.network.traffic import (
    TRAFFIC_MODELS,
    Cbr,
    Clocked,
    Recording,
    Tcp,
    Trace,
    Traffic,
    Transfers,
)

SizeMix = tuple[tuple[int, float], ...]


@cache
def _keys_for_transfers(kind: str) -> Mapping[str, str]:
    unfit = {
        key: f"{kind} traffic takes no {key}: that is for traffic: {{model: transfers, sizes: ...}}"
        for key in ("load", "senders", "receivers", "matrix")
    }
    unfit["receivers"] += ". For multicast, write a list in to."
    return unfit


def unfit_flow_keys(own: FlowEntry, traffic: Traffic, is_multicast: bool = False) -> dict[str, str]:
    """The keys that a flow with this traffic cannot take, each with the reason.

    A flow's own rate overrides a default period, and its own period a default rate or traffic.
    """
    if isinstance(traffic, Transfers):
        return unfit_transfer_keys(traffic)
    unfit = dict(_keys_for_transfers(traffic.kind))
    if not isinstance(traffic, Clocked):
        for key in ("offset", "clock"):
            unfit[key] = (
                f"{traffic.kind} traffic takes no {key}: that is for a period, cbr, bursts or a trace"
            )
    if not (isinstance(traffic, Cbr) or own.rate):
        unfit["period"] = f"a flow with a period has cbr traffic, and not {traffic.kind}"
    if isinstance(traffic, Tcp):
        unfit["split"] = "a TCP transfer keeps to one path, so it cannot be split"
    if is_multicast:
        unfit["split"] = "a multicast stream keeps to one tree, so it cannot be split"
    if isinstance(traffic, Trace):
        for key in ("rate", "packet_size"):
            unfit[key] = f"a trace takes no {key}, since it has its own"
    return unfit


def flow_of(own: FlowEntry, entry: FlowEntry, recording: Recording | None, is_multicast: bool) -> Flow:
    """It has no path yet. `recording` is that of its trace."""
    period_s = _period_s(own, entry)
    traffic = Cbr(is_periodic=True, offset_s=entry.offset) if period_s else _traffic(entry, recording)
    has_clock = isinstance(traffic, Clocked)
    if is_multicast and isinstance(traffic, Tcp):
        raise ValueError("a TCP connection has one receiver: give each receiver a flow of its own")
    own.refuse(unfit_flow_keys(own, traffic, is_multicast))
    if isinstance(traffic, Trace):
        mix = traffic.recording.size_mix
        period_s = 1 / traffic.recording.packets_per_s
    else:
        if not (period_s or entry.rate or isinstance(traffic, Tcp)):
            raise ValueError("rate is missing")
        mix = _size_mix(entry)
    size_bits = sum(bits * share for bits, share in mix)
    rate_bps = size_bits / period_s if period_s else entry.rate or 0.0  # its network works out that of TCP
    shaper = None
    if entry.shaper:
        states_traffic = bool(period_s) or "traffic" in entry.model_fields_set
        shaper = Shaper(entry.shaper.rate or rate_bps, entry.shaper.burst, counts_wait=states_traffic)
    return Flow(
        entry.name,
        (),
        rate_bps,
        size_bits,
        traffic,
        mix if len(mix) > 1 else (),
        entry.traffic_class,
        shaper,
        _slo(own, entry, traffic),
        is_routed=entry.is_routed,
        is_split=entry.split and not isinstance(traffic, Tcp) and not is_multicast,
        clock=entry.clock if has_clock else None,
        multicast=entry.name if is_multicast else None,
    )


def flow_of_transfers(own: FlowEntry, entry: FlowEntry, files: TransferFiles, headers_bits: int) -> Flow:
    """It has no path yet, and its network works out its rate. Its packet_size counts `headers_bits`."""
    if entry.paths or isinstance(entry.to, tuple):
        raise ValueError(
            "transfers have no multicast: to takes one node, and path one path. "
            "For transfers between several, write senders and receivers."
        )
    (size_bits, _), *others = _size_mix(entry)
    if others:
        raise ValueError(
            "transfers take one packet_size, that of a full segment. Their own sizes go under sizes."
        )
    if size_bits <= headers_bits:
        raise ValueError("its packet_size counts the headers too, and leaves no room for payload")
    transfers = transfers_of(own, entry, files, size_bits - headers_bits)
    own.refuse(unfit_flow_keys(own, transfers))
    return Flow(
        entry.name,
        (),
        0.0,
        size_bits,
        transfers,
        traffic_class=entry.traffic_class,
        slo=_slo(own, entry, transfers),
        is_routed=entry.is_routed,
        clock=entry.clock if transfers.period_s else None,
    )


def _slo(own: FlowEntry, entry: FlowEntry, traffic: Traffic) -> tuple[tuple[str, float], ...]:
    for statistic in own.slo or {}:
        if reason := why_unfit(statistic, traffic):
            raise ValueError(reason)
    return tuple(limit for limit in (entry.slo or {}).items() if not why_unfit(limit[0], traffic))


def _period_s(own: FlowEntry, entry: FlowEntry) -> float | None:
    has_other_traffic = entry.traffic.model != "cbr"
    if own.period:
        if own.rate:
            raise ValueError("give either a rate or a period")
        if has_other_traffic and "traffic" in own.model_fields_set:
            raise ValueError(f"a flow with a period has cbr traffic, and not {entry.traffic.model}")
        return own.period
    if own.rate or (has_other_traffic and "traffic" in entry.model_fields_set):
        return None
    if entry.period and entry.rate:
        raise ValueError("the defaults have both a rate and a period: give this flow one of them")
    return entry.period


def _size_mix(entry: FlowEntry) -> SizeMix:
    if not entry.packet_size:
        raise ValueError("packet_size is missing")
    total = sum(part.share for part in entry.packet_size)
    return tuple((round(part.size), part.share / total) for part in entry.packet_size)


def _traffic(entry: FlowEntry, recording: Recording | None) -> Traffic:
    model = TRAFFIC_MODELS[entry.traffic.model]
    settings = settings_of(entry.traffic, model.keys)
    if issubclass(model, Clocked):
        settings["offset_s"] = entry.offset
    if issubclass(model, Trace):
        settings["recording"] = recording
    if issubclass(model, Tcp):
        settings["limit_bps"] = entry.rate
    return model(**settings)
