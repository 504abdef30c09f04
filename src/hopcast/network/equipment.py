"""Equipment: what each kind of device adds to the network that a file describes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from hopcast.base.errors import HopcastError, some
from hopcast.network.flow import Flow
from hopcast.network.link import Link, Queue
from hopcast.network.mechanics import Forwarding, Processing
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

    @property
    def has_processing(self) -> bool:
        return bool(self.random_delay_s or self.packets_per_s)


@dataclass(frozen=True)
class Equipment:
    devices: Mapping[str, Device]
    """By kind."""
    cable_delays_s: Mapping[Cable, float] = field(default_factory=dict)
    """For links that state none."""

    @property
    def flow_cores(self) -> dict[str, int]:
        return {flow: core for device in self.devices.values() for flow, core in device.flow_cores}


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
            device.overhead_bits, device.delay_s_per_bit, is_cut_through, device.burst_s, gives_buffer
        ),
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
    for flow in sorted(
        network.flows, key=lambda flow: (flow.name not in numbers, -flow.shaped_packets_per_s)
    ):
        core = numbers.setdefault(flow.name, loads.index(min(loads)))
        loads[core] += flow.shaped_packets_per_s
    return numbers


def equipped(network: Network, equipment: Equipment) -> Network:
    """The network as the engine is to simulate it, with its flows in the same order.

    A node that has to process its packets gets a link to itself for each core, and stands twice in each path.
    """
    equipment = for_kinds_of(network, equipment)
    devices = {node: equipment.devices[kind] for node, kind in network.kinds.items()}
    links = [_port(link, devices[link.source], equipment) for link in network.links]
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
