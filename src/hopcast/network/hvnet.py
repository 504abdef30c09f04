"""HVNet's JSON description of a network."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, PositiveFloat, ValidationError

from hopcast.errors import HopcastError
from hopcast.files import StrPath
from hopcast.network.model import Flow, Link, Network, Node

# The files state neither. These are the values of Sim2HW's simulation.
PACKET_SIZE_BITS = 363 * 8
PROPAGATION_S = 50e-9


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


class _Server(_Entry):
    name: str


class _Link(_Entry):
    start: str
    stop: str
    capacity: PositiveFloat  # Mbit/s
    rate: PositiveFloat  # Mbit/s; 0.95 of the capacity in the published files


class _Flow(_Entry):
    name: str
    rate: PositiveFloat  # kbit/s
    hops: list[str]


class _File(_Entry):
    server: list[_Server]
    link: list[_Link]
    flow: list[_Flow]


def read_hvnet(path: StrPath) -> Network:
    """The network, named after its file. Links run at their `capacity`; flows are Poisson until fitted."""
    try:
        file = _File.model_validate_json(Path(path).read_bytes())
    except ValidationError as error:
        fault = error.errors()[0]
        raise HopcastError(f"{path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    return Network(
        Path(path).stem,
        tuple(Node(server.name) for server in file.server),
        tuple(
            Link(link.start, link.stop, link.capacity * 1e6, PROPAGATION_S, usable_rate_bps=link.rate * 1e6)
            for link in file.link
        ),
        tuple(Flow(flow.name, tuple(flow.hops), flow.rate * 1e3, PACKET_SIZE_BITS) for flow in file.flow),
    )
