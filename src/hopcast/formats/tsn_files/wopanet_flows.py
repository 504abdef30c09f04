"""The flows of a WOPANet file, as a network file's entries. A mistake raises a ValueError."""

from collections.abc import Container, Sequence
from decimal import Decimal
from typing import Any

from hopcast.base import units
from hopcast.formats.tsn_files.converted import Remarks, rate_text, size_text, time_text
from hopcast.formats.tsn_files.wopanet_elements import Attributes, Element

_PRIORITIES = {"": 0, "LOW": 0, "HIGH": 1}


def priority_of(flow: Element, network: Element) -> int:
    """A higher one is served first."""
    word = Attributes(flow, network).word("priority")
    if word not in _PRIORITIES and not word.isdecimal():
        raise ValueError(f"its priority is Low, High or a number, and not {word!r:.40}")
    return _PRIORITIES[word] if word in _PRIORITIES else int(word)


def flow_entry(flow: Element, network: Element, nodes: Container[str], remarks: Remarks) -> dict[str, Any]:
    attributes = Attributes(flow, network)
    entry = {"name": flow.name()} | _ways(flow, nodes) | _traffic(flow, attributes, remarks)
    if (deadline_s := attributes.time_s("deadline", "ms")) is not None:
        entry["slo"] = {"max": time_text(deadline_s)}
    return entry


def _ways(flow: Element, nodes: Container[str]) -> dict[str, Any]:
    """A target without a path names its receiver, and is routed."""
    sender = flow.name("source")
    if not (targets := flow.children("target")):
        raise ValueError("it has no target")
    if not any(target.children("path") for target in targets):
        receivers = [target.name() for target in targets]
        return {"from": sender, "to": receivers if len(receivers) > 1 else receivers[0]}
    paths = []
    for target in targets:
        if not (steps := [step.name("node") for step in target.children("path")]):
            raise ValueError(f"its {target.title} has no path, while others have one")
        if (name := target.get("name")) and name in nodes and name != steps[-1]:
            raise ValueError(f"the path of its {target.title} ends at {steps[-1]}")
        paths.append(steps if steps[0] == sender else [sender, *steps])
    return {"paths": paths} if len(paths) > 1 else {"path": paths[0]}


def _frame_sizes_bits(flow: Element, attributes: Attributes, remarks: Remarks) -> list[float]:
    """Return the largest, and before it the smallest if that differs. Without a largest there is none."""
    overhead_bits = attributes.size_bits("overhead")
    payloads_bits = [attributes.size_bits(key) for key in ("min-payload", "max-payload")]
    if overhead_bits is None and any(payloads_bits):
        remarks.add("These flows have no overhead, so their payload is all that is sent", flow.name())
    least_bits, most_bits = (0.0 if bits is None else bits + (overhead_bits or 0) for bits in payloads_bits)
    padded_bits = attributes.size_bits("minimum-packet-size") or 0.0
    allowed_bits = attributes.size_bits("maximum-packet-size") or 0.0
    most_bits = max(most_bits, allowed_bits) if flow.get("maximum-packet-size") else most_bits or allowed_bits
    if not most_bits:
        return []
    if least_bits > most_bits:
        raise ValueError("its min-payload is above its max-payload")
    return sorted({max(least_bits, padded_bits) or most_bits, max(most_bits, padded_bits)})


def _traffic(flow: Element, attributes: Attributes, remarks: Remarks) -> dict[str, Any]:
    sizes_bits = _frame_sizes_bits(flow, attributes, remarks)
    curve = attributes.word("arrival-curve")
    if curve == "LEAKY_BUCKET":
        rate_bps = attributes.rate_bps("lb-rate")
        burst_bits = attributes.size_bits("lb-burst")
        if rate_bps is None or burst_bits is None:
            raise ValueError("a leaky bucket needs an lb-rate and an lb-burst")
        burst_bits += rate_bps * float(attributes.time_s("jitter", "ms") or 0)
        if sizes_bits and sizes_bits[-1] > burst_bits:
            remarks.add(
                "These flows' lb-burst is less than their largest frame, and is raised to it", flow.name()
            )
        keys = _bucket(rate_bps, max([burst_bits, *sizes_bits]))
    elif curve not in ("", "PERIODIC"):
        raise ValueError(f"the arrival-curve {attributes.text('arrival-curve')!r:.40} is not modelled")
    elif period_s := attributes.time_s("period", "ms"):
        keys = _periodic(flow, attributes, period_s, sizes_bits, remarks)
    else:
        raise ValueError('it needs a period above 0, or arrival-curve="leaky-bucket"')
    if len(sizes_bits) > 1:
        remarks.add(
            "In a simulation these flows send their smallest and largest frames equally often", flow.name()
        )
        return keys | {"packet_size": list(map(size_text, sizes_bits))}
    return keys | ({"packet_size": size_text(sizes_bits[0])} if sizes_bits else {})


def _periodic(
    flow: Element, attributes: Attributes, period_s: Decimal, sizes_bits: Sequence[float], remarks: Remarks
) -> dict[str, Any]:
    """Its `jitter` is that of the source, and no limit."""
    jitter_s = attributes.time_s("jitter", "ms") or 0
    frames = units.number(attributes.text("max-simultaneous-packets") or 1)
    if frames == 1 and not jitter_s:
        return {"period": time_text(period_s)}
    if frames < 1:
        raise ValueError("max-simultaneous-packets is less than 1")
    if not sizes_bits:
        raise ValueError("max-payload is missing")
    remarks.add(
        "These flows have a jitter or max-simultaneous-packets, so a token bucket stands for their period",
        flow.name(),
    )
    sent_bits = frames * sizes_bits[-1]
    return _bucket(sent_bits / float(period_s), sent_bits * float(1 + jitter_s / period_s))


def _bucket(rate_bps: float, burst_bits: float) -> dict[str, Any]:
    """With no `traffic` beside it, a shaper describes what the source sends."""
    return {"rate": rate_text(rate_bps), "shaper": {"burst": size_text(burst_bits)}}
