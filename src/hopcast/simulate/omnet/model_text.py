"""A network as NED and ini text. Nodes and flows go by number, so no name of the user's reaches either."""

from dataclasses import dataclass, field
from ipaddress import IPv4Address
from itertools import pairwise
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath, atomic
from hopcast.base.seeds import stream
from hopcast.config.simulate import OmnetSimulation
from hopcast.network.equal_paths import beyond_single_paths
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.traffic import Cbr, Gamma, Poisson
from hopcast.simulate.traffic.clocks import Clocks

NED_FILE = "network.ned"
INI_FILE = "omnetpp.ini"
# Below this, Ethernet pads the frame; above it, IP fragments the packet.
SIZES_B = range(18, 1473)
MAX_SIZES = 50
# Two UDP ports a flow, above INET's ephemeral ones.
FIRST_UDP_PORT = 10_000
MAX_FLOWS = 25_000


@dataclass
class _Port:
    number: int
    peer_node: int
    peer_port: int
    address: IPv4Address
    peer_address: IPv4Address
    rate_bps: float
    peer_rate_bps: float
    onward_ps: int
    capacity: int


@dataclass
class _Node:
    number: int
    ports: list[_Port] = field(default_factory=list)
    stubs: list[IPv4Address] = field(default_factory=list)
    routes: list[tuple[IPv4Address, _Port]] = field(default_factory=list)
    apps: int = 0

    def add_app(self) -> tuple[int, int]:
        self.apps += 1
        return self.number, self.apps - 1


@dataclass(frozen=True)
class Model:
    ned: str
    ini: str

    def write(self, folder: StrPath) -> None:
        for name, text in ((NED_FILE, self.ned), (INI_FILE, self.ini)):
            with atomic(Path(folder, name)) as partial:
                partial.write_text(text, encoding="ascii")


def _link_fault(link: Link) -> str | None:
    queue = link.queues[0]
    if any(link.idle_slopes_bps):
        return "credit-based shapers (idle_slopes)"
    if link.scheduler != "fifo":
        return f"the scheduler {link.scheduler}"
    if link.framing != "udp-ethernet":
        return f"framing: {link.framing}"
    if link.loss:
        return "a random loss"
    if queue.buffer_bits is not None:
        return "a buffer in bits or in time"
    return "a buffer of 1 packet" if queue.buffer_packets == 1 else None


def _flow_fault(flow: Flow) -> str | None:
    if not isinstance(flow.traffic, Poisson | Gamma | Cbr):
        return f"{flow.traffic.kind} traffic"
    if flow.shaper:
        return "a shaper"
    if flow.clock:
        return "a clock"
    if len(set(flow.path)) < len(flow.path) or flow.hops > 254:
        return "a path that visits a node twice, or has over 254 hops"
    if len(flow.sizes) > MAX_SIZES:
        return f"over {MAX_SIZES} packet sizes"
    if any(bits % 8 or bits // 8 not in SIZES_B for bits, _ in flow.sizes):
        return f"a packet size that is not a whole number of bytes from {SIZES_B[0]} to {SIZES_B[-1]}"
    return None


def check_expressible(network: Network) -> None:
    faults = [
        *((f"link {link.name}", _link_fault(link)) for link in network.links),
        *((f"flow {flow.name}", _flow_fault(flow)) for flow in network.flows),
        *((f"node {node.name}", "a node delay" if node.delay_s else None) for node in network.nodes),
        *(("it", obstacle) for obstacle in beyond_single_paths(network)),
        ("it", f"over {MAX_FLOWS:,} flows" if len(network.flows) > MAX_FLOWS else None),
    ]
    for place, fault in faults:
        if fault:
            raise HopcastError(
                f"{network.name}: {place} has {fault}, which the OMNeT++ model cannot express. "
                "The built-in engine can."
            )


def _size(flow: Flow) -> str:
    """Each size in turn is drawn with its share of what is left."""
    expression = ""
    left = 1.0
    for bits, share in flow.sizes[:-1]:
        expression += f"uniform(0, 1) < {share / left!r} ? {bits // 8}B : "
        left -= share
    return f"{expression}{flow.sizes[-1][0] // 8}B"


def _gaps(flow: Flow, lag: float) -> dict[str, str]:
    mean_s = (1 + lag) / flow.packets_per_s
    if isinstance(flow.traffic, Cbr):
        first_gap = f"uniform(0s, {mean_s!r}s)" if flow.offset_s is None else f"{float(flow.offset_s)!r}s"
        return {"gap": f"{mean_s!r}s", "first_gap": first_gap}
    if isinstance(flow.traffic, Gamma):
        gap = f"gamma_d({float(flow.traffic.shape)!r}, {mean_s / flow.traffic.shape!r}s)"
    else:
        gap = f"exponential({mean_s!r}s)"
    return {"gap": gap, "first_gap": gap}


def _connect(network: Network, nodes: dict[str, _Node]) -> dict[tuple[str, str], _Port]:
    """A cable for each pair of nodes. Where only one direction is given, the other mirrors it."""
    ports: dict[tuple[str, str], _Port] = {}
    for link in network.links:
        if (link.source, link.target) in ports:
            continue
        back = network.links[
            network.link_index.get((link.target, link.source), network.link_index[link.source, link.target])
        ]
        ends = (link.source, link.target)
        directions = (link, back)
        numbers = [len(nodes[end].ports) for end in ends]
        addresses = [IPv4Address("10.0.0.1") + 2 * len(ports) + side for side in (0, 1)]
        for near, far in ((0, 1), (1, 0)):
            out = directions[near]
            ports[ends[near], ends[far]] = port = _Port(
                numbers[near],
                nodes[ends[far]].number,
                numbers[far],
                addresses[near],
                addresses[far],
                float(out.rate_bps),
                float(directions[far].rate_bps),
                round(out.delay_s * 1e12),
                # INET's queue does not hold the packet being sent, and takes -1 for unlimited.
                (out.queues[0].buffer_packets or 0) - 1,
            )
            nodes[ends[near]].ports.append(port)
    return ports


def build_model(network: Network, settings: OmnetSimulation) -> Model:
    check_expressible(network)
    given_routes = settings.routes == "given"
    nodes = {node.name: _Node(number) for number, node in enumerate(network.nodes)}
    ports = _connect(network, nodes)
    rng = stream(settings.seed, "clocks", network.name)
    lags = {
        number: lag.least + rng.random() * lag.width
        for number, lag in Clocks.of(network).lags(settings.duration_s).items()
    }
    flows = []
    for number, flow in enumerate(network.flows):
        first = nodes[flow.path[0]]
        last = nodes[flow.path[-1]]
        address = IPv4Address("11.0.0.1") + 4 * number
        if given_routes:
            last.stubs.append(address)
            for hop in pairwise(flow.path):
                nodes[hop[0]].routes.append((address, ports[hop]))
        flows.append(
            {"source": first.add_app(), "sink": last.add_app(), "udp_port": FIRST_UDP_PORT + 2 * number}
            | {"destination": address if given_routes else f"n{last.number}", "size": _size(flow)}
            | _gaps(flow, lags.get(number, 0))
        )
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    values = {"nodes": list(nodes.values()), "flows": flows, "given_routes": given_routes}
    values |= {"duration_s": settings.duration_s, "seed": stream(settings.seed, network.name).integers(2**20)}
    return Model(*(templates.get_template(f"model_text.{kind}.j2").render(values) for kind in ("ned", "ini")))
