"""Equipment: what each kind of device adds to the network that a file describes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from hopcast.base.errors import HopcastError, some
from hopcast.network.flow import Flow
from hopcast.network.link import Link, Queue
from hopcast.network.mechanics import NO_HOLDING, Forwarding, Holding, Processing
from hopcast.network.model import DEFAULT_KIND, Network

# A core without a stated rate takes a picosecond for a packet, which is the engine's smallest step.
UNLIMITED_PACKETS_PER_S = 1e12
# A link's two nodes, in the order of the alphabet. Both of its directions have one delay.
Cable = tuple[str, str]


@dataclass(frozen=True)
class Device:
    """One kind of node. With these defaults it adds nothing."""

    delay_s: float = 0.0
    delay_s_per_bit: float = 0.0
    """Of each frame that one of its ports sends."""
    loss: float = 0.0
    """The chance that such a frame is lost."""
    random_delay_s: float = 0.0
    """The mean wait until it next picks up its packets."""
    random_spread: float = 0.0
    """0 for even moments. Above 1, a few long pauses make most of the wait."""
    packets_per_s: float | None = None
    """What all its cores handle together."""
    cores: int = 1
    flow_cores: tuple[tuple[str, int], ...] = ()
    """The flows whose core is known. A flow takes the same core at every node."""
    backlog_packets: int = 1024
    """What can wait for a core that has fallen behind."""
    buffer_bits: float | None = None
    """Of each queue of a port that states none."""
    overhead_bits: int = 0
    cut_through: bool = False
    burst_s: float | None = None
    holding: Holding = NO_HOLDING
    """Of each link that leaves it."""

    @property
    def has_processing(self) -> bool:
        return bool(self.random_delay_s or self.packets_per_s)


@dataclass(frozen=True)
class OwnLink:
    """What one link has in both directions, unlike the others. With these defaults it adds nothing."""

    added_delay_s: float = 0.0
    loss: float = 0.0
    holding: Holding = NO_HOLDING
    """If given, it stands in place of that of its nodes' kinds."""
    rate_bps: float | None = None
    """The link is no faster than this, whatever it states."""
    buffer_s: float | None = None
    """Of each queue, at the link's rate. It outranks a stated buffer."""


@dataclass(frozen=True)
class Equipment:
    devices: Mapping[str, Device]
    """By kind."""
    cable_delays_s: Mapping[Cable, float] = field(default_factory=dict)
    """For links that state none."""
    own_links: Mapping[Cable, OwnLink] = field(default_factory=dict)

    @property
    def flow_cores(self) -> dict[str, int]:
        return {flow: core for device in self.devices.values() for flow, core in device.flow_cores}

    def with_device(self, kind: str, device: Device) -> "Equipment":
        return replace(self, devices={**self.devices, kind: device})


def steady_part(equipment: Equipment) -> Equipment:
    """Return the equipment without all that makes latency vary, or loses packets, on its own.

    Fixed delays, delays per byte, overhead, cut-through, bursts and buffers stay.
    """
    devices = {
        kind: Device(
            delay_s=device.delay_s,
            delay_s_per_bit=device.delay_s_per_bit,
            buffer_bits=device.buffer_bits,
            overhead_bits=device.overhead_bits,
            cut_through=device.cut_through,
            burst_s=device.burst_s,
        )
        for kind, device in equipment.devices.items()
    }
    own_links = {
        cable: OwnLink(added_delay_s=own.added_delay_s, buffer_s=own.buffer_s)
        for cable, own in equipment.own_links.items()
    }
    return Equipment(devices, equipment.cable_delays_s, own_links)


def cable_of(link: Link) -> Cable:
    first, second = sorted((link.source, link.target))
    return first, second


def for_kinds_of(network: Network, equipment: Equipment) -> Equipment:
    """The equipment under the network's kinds. If neither tells its nodes apart, the names need not agree."""
    kinds = set(network.kinds.values())
    if len(equipment.devices) == 1 and (kinds == {DEFAULT_KIND} or DEFAULT_KIND in equipment.devices):
        (device,) = equipment.devices.values()
        return replace(equipment, devices=dict.fromkeys(kinds, device))
    if unknown := [node for node in network.nodes if network.kinds[node.name] not in equipment.devices]:
        own = f"is a {unknown[0].equipment}" if unknown[0].equipment else "names no equipment"
        raise HopcastError(
            f"{network.name}: node {unknown[0].name} {own}, and the equipment has only "
            f"{some(equipment.devices, 20)}. Give the node one of these as its key equipment."
        )
    return equipment


def _port(link: Link, device: Device, equipment: Equipment) -> Link:
    if device.burst_s is not None and link.scheduler != "fifo":
        raise HopcastError(
            f"the equipment's ports are token buckets with one queue, and link {link.name} has the "
            f"scheduler {link.scheduler}"
        )
    queues = link.queues
    gives_buffer = bool(device.buffer_bits) and link.lacks_buffer
    if gives_buffer:
        queues = tuple(replace(queue, buffer_bits=device.buffer_bits) for queue in queues)
    is_cut_through = device.cut_through or device.burst_s is not None
    return replace(
        link,
        delay_s=equipment.cable_delays_s.get(cable_of(link), link.delay_s)
        if link.lacks_delay
        else link.delay_s,
        queues=queues,
        loss=link.loss + device.loss - link.loss * device.loss,
        forwarding=Forwarding(
            device.overhead_bits,
            device.delay_s_per_bit,
            is_cut_through,
            device.burst_s,
            gives_buffer,
            device.holding,
        ),
    )


def _with_own_values(link: Link, own: OwnLink | None) -> Link:
    if not own:
        return link
    rate_bps = min(link.rate_bps, own.rate_bps or link.rate_bps)
    queues = link.queues
    forwarding = link.forwarding
    if own.buffer_s:
        queues = tuple(Queue(queue.weight, buffer_bits=own.buffer_s * rate_bps) for queue in queues)
        forwarding = replace(forwarding, takes_any_size=True)
    if own.holding != NO_HOLDING:
        forwarding = replace(forwarding, holding=own.holding)
    return replace(
        link,
        rate_bps=rate_bps,
        idle_slopes_bps=tuple(slope * (rate_bps / link.rate_bps) for slope in link.idle_slopes_bps),
        delay_s=link.delay_s + own.added_delay_s,
        queues=queues,
        loss=link.loss + own.loss - link.loss * own.loss,
        forwarding=forwarding,
    )


def _cores(node: str, device: Device, delay_s: float) -> Iterator[Link]:
    queue = Queue(buffer_packets=device.backlog_packets) if device.packets_per_s else Queue()
    rate = device.packets_per_s / device.cores if device.packets_per_s else UNLIMITED_PACKETS_PER_S
    for core in range(device.cores):
        processing = Processing(device.random_delay_s, device.random_spread, core, device.cores)
        yield Link(node, node, rate, delay_s, "none", queues=(queue,), processing=processing)


def _core_numbers(network: Network, equipment: Equipment) -> dict[str, int]:
    """By flow. Those that the equipment does not know are spread evenly, which is the best case."""
    cores = max(device.cores for device in equipment.devices.values())
    numbers = equipment.flow_cores
    loads = [0.0] * cores
    sending = [flow for index, flow in enumerate(network.flows) if index not in network.branches]
    for flow in sorted(sending, key=lambda flow: (flow.name not in numbers, -flow.shaped_packets_per_s)):
        core = numbers.setdefault(flow.name, loads.index(min(loads)))
        loads[core] += flow.shaped_packets_per_s
    for index in network.branches:
        numbers[network.flows[index].name] = numbers[network.flows[network.sending_flows[index]].name]
    return numbers


def _check_covered(network: Network) -> None:
    """Transfers would pass no node's cores, and a device's ports each have a buffer of their own."""
    lacking = [f"the transfers of flow {flow.name}" for flow in network.transfer_flows.values()]
    lacking += [f"the shared_buffer of node {node.name}" for node in network.nodes if node.shared_buffer_bits]
    lacking += [f"the gates of link {link.name}" for link in network.links if link.gates]
    if network.clock_error_s:
        lacking.append("clock_error")
    if lacking:
        raise HopcastError(f"{network.name}: measured equipment does not cover {lacking[0]}")


def equipped(network: Network, equipment: Equipment) -> Network:
    """The network as the engine is to simulate it, with its flows in the same order.

    A node that has to process its packets gets a link to itself for each core, and stands twice in each path.
    """
    _check_covered(network)
    equipment = for_kinds_of(network, equipment)
    devices = {node: equipment.devices[kind] for node, kind in network.kinds.items()}
    links = [_port(link, devices[link.source], equipment) for link in network.links]
    links = [_with_own_values(link, equipment.own_links.get(cable_of(link))) for link in links]
    nodes = []
    for node in network.nodes:
        device = devices[node.name]
        delay_s = node.delay_s + device.delay_s
        if device.has_processing:
            links += _cores(node.name, device, delay_s)
        nodes.append(replace(node, delay_s=0.0 if device.has_processing else delay_s))
    core_numbers = _core_numbers(network, equipment)

    def through_cores(flow: Flow) -> Flow:
        path = [name for node in flow.path for name in [node] * (2 if devices[node].has_processing else 1)]
        return replace(flow, path=tuple(path), core=core_numbers[flow.name])

    flows = network.flows
    if any(device.has_processing for device in devices.values()):
        flows = tuple(map(through_cores, flows))
    return replace(network, nodes=tuple(nodes), links=tuple(links), flows=flows)
