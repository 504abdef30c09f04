"""From a network file's entry to its one or two links. A mistake raises a ValueError."""

from collections.abc import Collection
from dataclasses import replace

from hopcast.formats.network_file.gates import check_gates_fit, gate_list, opened_classes
from hopcast.formats.network_file.kind_keys import settings_of
from hopcast.formats.network_file.schema import LinkEntry
from hopcast.network.link import Link, Queue
from hopcast.network.schedulers import SCHEDULER_KEYS
from hopcast.network.schedulers.drr import DEFAULT_QUANTUM_BITS
from hopcast.network.schedulers.strict_priority import StrictPriority
from hopcast.network.scheduling import SCHEDULERS, TOLERANCE


def unfit_link_keys(entry: LinkEntry) -> dict[str, str]:
    """The keys that this link cannot take, each with the reason."""
    scheduling = SCHEDULERS[entry.scheduler]
    takes = {
        "weights": scheduling.is_weighted,
        "quantum": scheduling.quantum_bits is not None,
        "idle_slopes": scheduling.takes_idle_slopes,
        "ecn": not scheduling.discipline.admits_itself,
    }
    takes |= {name: any(key.name == name for key in scheduling.keys) for name in SCHEDULER_KEYS}
    unfit = {
        key: f"scheduler {entry.scheduler} takes no {key}" for key, is_taken in takes.items() if not is_taken
    }
    if entry.scheduler != StrictPriority.name:
        unfit["gates"] = f"scheduler {entry.scheduler} takes no gates: they need scheduler: sp"
    return unfit


def links_of(own: LinkEntry, entry: LinkEntry, classes: int, link_rate_bps: float | None) -> list[Link]:
    """`entry` is `own` with the defaults filled in. Those that do not fit the scheduler are ignored."""
    first, second = entry.nodes
    if first == second:
        raise ValueError(f"a link cannot join {first} to itself")
    if not (rate_bps := link_rate_bps or entry.rate):
        raise ValueError("rate is missing")
    scheduling = SCHEDULERS[entry.scheduler]
    unfit = unfit_link_keys(entry)
    own.refuse(unfit)
    slopes_bps = {} if "idle_slopes" in unfit else entry.idle_slopes or {}
    gates = () if "gates" in unfit else gate_list(entry.gates or ())
    gated = opened_classes(gates)
    queues = _queues(entry, _queue_count(entry, classes, slopes_bps, gated), rate_bps)
    _check_queues(entry, len(queues), slopes_bps, gated)
    if sum(slopes_bps.values()) > rate_bps * (1 + TOLERANCE):
        raise ValueError("the idle slopes add up to more than the link's rate")
    quantum_bits = DEFAULT_QUANTUM_BITS
    if scheduling.quantum_bits:
        quantum_bits = entry.quantum or scheduling.quantum_bits
    weights = [queue.weight for queue in queues]
    if scheduling.quantum_bits and quantum_bits * min(weights) / sum(weights) < 8:
        raise ValueError("the smallest weight gets under 1 B of the quantum: raise the quantum")
    link = Link(
        first,
        second,
        rate_bps,
        entry.delay,
        entry.framing,
        scheduler=entry.scheduler,
        queues=queues,
        quantum_bits=quantum_bits,
        loss=entry.loss,
        idle_slopes_bps=tuple(slopes_bps.get(queue, 0.0) for queue in range(len(queues)))
        if slopes_bps
        else (),
        states_buffer=entry.buffer is not None,
        lacks_delay="delay" not in entry.model_fields_set,
        metric=entry.metric,
        groups=tuple(entry.groups or ()),
        scheduler_settings=tuple(settings_of(entry, scheduling.keys).items()),
        vlan_tags=entry.vlan_tags,
        ecn=entry.ecn.marking(rate_bps) if entry.ecn and "ecn" not in unfit else None,
        gates=gates,
        max_gate_entries=entry.max_gate_entries,
        max_queues=entry.queues,
    )
    if gates:
        check_gates_fit(link)
    return [link] if entry.one_way else [link, replace(link, source=second, target=first)]


def _queue_count(entry: LinkEntry, classes: int, shaped: Collection[int], gated: Collection[int]) -> int:
    """Return how many queues a port needs for the flows' classes and for those that its own keys name."""
    count = max(classes, 1 + max(shaped, default=0), min(1 + max(gated, default=0), entry.queues))
    return min(count, entry.queues) if entry.states("queues") else count


def _check_queues(entry: LinkEntry, count: int, shaped: Collection[int], gated: Collection[int]) -> None:
    if entry.states("queues") and count > entry.queues:
        raise ValueError(f"its buffers or weights are for {count} classes, but it has queues: {entry.queues}")
    for what, named in (("an idle slope", shaped), ("a gate", gated)):
        if max(named, default=0) >= count:
            lack = "no buffer"
            if max(named) >= entry.queues:
                lack = f"the port has {entry.queues} queues, which count from 0. The key queues sets that."
            raise ValueError(f"class {max(named)} has {what}, but {lack}")


def _queues(entry: LinkEntry, classes: int, rate_bps: float) -> tuple[Queue, ...]:
    scheduling = SCHEDULERS[entry.scheduler]
    buffers = [
        given if isinstance(given, Queue) else Queue(buffer_bits=float(max(round(given * rate_bps), 1)))
        for given in entry.buffer or [Queue(buffer_packets=scheduling.buffer_packets)]
    ]
    if scheduling.is_weighted:
        if not entry.weights:
            raise ValueError(f"scheduler {entry.scheduler} needs weights, one for each class")
        weights = entry.weights
    elif scheduling.has_classes:
        weights = [1.0] * (len(buffers) if len(buffers) > 1 else classes)
    else:
        weights = [1.0]
    if len(buffers) not in (1, len(weights)):
        raise ValueError(f"there are {len(buffers)} buffers for {len(weights)} queues")
    buffers = buffers * (len(weights) // len(buffers))
    return tuple(replace(buffer, weight=weight) for buffer, weight in zip(buffers, weights, strict=True))
