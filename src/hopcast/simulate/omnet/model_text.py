"""A network as NED and ini text. Nodes and flows go by number, so no name of the user's reaches either."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from itertools import pairwise
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath, atomic
from hopcast.base.seeds import stream
from hopcast.config.simulate import OmnetSimulation
from hopcast.network import features
from hopcast.network.equal_paths import beyond_single_paths
from hopcast.network.features import Coverage
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.traffic import Cbr, Gamma
from hopcast.simulate.traffic.clocks import Clocks

NED_FILE = "network.ned"
INI_FILE = "omnetpp.ini"
# Below this, Ethernet pads the frame; above it, IP fragments the packet.
SIZES_B = range(18, 1473)
MAX_SIZES = 50
# Two UDP ports a flow, above INET's ephemeral ones.
FIRST_UDP_PORT = 10_000
MAX_FLOWS = 25_000
COVERAGE = Coverage(
    features.ONE_PLACEMENT
    | features.framings("udp-ethernet")
    | features.schedulers("fifo")
    | features.traffic_kinds("poisson", "gamma", "cbr")
    | {f"flow.traffic.{name}" for name in ("is_periodic", "fixed_phase", "offset_s", "scale_s")}
    | {"link.delay_s", "link.queues", "link.queues.buffer_packets", "flow.size_mix"}
    | {"flow.traffic_class"}  # a FIFO port does not look at it
)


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


def _obstacles(network: Network) -> Iterator[str]:
    yield from beyond_single_paths(network)
    # INET may choose the routes itself, so the links without a flow count too.
    yield from (
        gap.phrase for gap in COVERAGE.gaps([network, *network.nodes, *network.links, *network.flows])
    )
    if len(network.flows) > MAX_FLOWS:
        yield f"over {MAX_FLOWS:,} flows"
    for link in network.links:
        if link.queues[0].buffer_packets == 1:
            yield f"the buffer of 1 packet of link {link.name}"
    for flow in network.flows:
        if len(set(flow.path)) < len(flow.path) or flow.hops > 254:
            yield f"the path of flow {flow.name}, which visits a node twice or has over 254 hops"
        if len(flow.sizes) > MAX_SIZES:
            yield f"the packets of flow {flow.name}, which have over {MAX_SIZES} sizes"
        if any(bits % 8 or bits // 8 not in SIZES_B for bits, _ in flow.sizes):
            yield (
                f"the packets of flow {flow.name}, whose sizes are not whole numbers of bytes "
                f"from {SIZES_B[0]} to {SIZES_B[-1]}"
            )


def check_expressible(network: Network) -> None:
    if obstacle := next(_obstacles(network), None):
        raise HopcastError(
            f"{network.name}: the OMNeT++ model cannot express {obstacle}. The built-in engine can."
        )


def _size(flow: Flow) -> str:
    """Each size in turn is drawn with its share of what is left."""
    expression = ""
    left = 1.0
    for bits, share in flow.sizes[:-1]:
        expression += f"uniform(0, 1) < {share / left} ? {bits // 8}B : "
        left -= share
    return f"{expression}{flow.sizes[-1][0] // 8}B"


def _gaps(flow: Flow, lag: float) -> dict[str, str]:
    mean_s = (1 + lag) / flow.packets_per_s
    if isinstance(flow.traffic, Cbr):
        first_gap = f"uniform(0s, {mean_s}s)" if flow.offset_s is None else f"{float(flow.offset_s)}s"
        return {"gap": f"{mean_s}s", "first_gap": first_gap}
    if isinstance(flow.traffic, Gamma):
        gap = f"gamma_d({float(flow.traffic.shape)}, {mean_s / flow.traffic.shape}s)"
    else:
        gap = f"exponential({mean_s}s)"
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
