"""HVNet's JSON description of a network."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath
from hopcast.formats.network_file.document import Document, read_document
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network, Node

# The files state neither. These are the values of Sim2HW's simulation.
PACKET_SIZE_BITS = 363 * 8
PROPAGATION_S = 50e-9


# Servers are numbers, which some tools write as 1.0.
_Name = Annotated[str, AfterValidator(lambda name: re.sub(r"^(\d+)\.0+$", r"\1", name))]
_Rate = Annotated[float, Field(ge=1e-6, le=1e10)]


class _Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Server(_Entry):
    name: _Name


class _Link(_Entry):
    start: _Name
    stop: _Name
    capacity: _Rate  # Mbit/s
    rate: _Rate  # Mbit/s; 0.95 of the capacity in the published files


class _Flow(_Entry):
    name: str
    rate: _Rate  # kbit/s
    burst: _Rate | None = None  # no unit is given; 672 is the bits of one minimal frame
    hops: list[_Name]


class _File(_Entry):
    server: list[_Server]
    link: list[_Link]
    flow: list[_Flow] = Field(min_length=1)


def is_hvnet(document: Document) -> bool:
    return (
        isinstance(document.content, dict)
        and "server" in document.content
        and "links" not in document.content
    )


def read_hvnet(path: StrPath) -> Network:
    return hvnet_network(read_document(Path(path)))


def hvnet_network(document: Document) -> Network:
    """The network, named after its file. Links run at their `capacity`; flows are Poisson until fitted."""
    try:
        file = _File.model_validate(document.content)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"{fault['loc'][-1]} is missing" if fault["type"] == "missing" else fault["msg"]
        raise HopcastError(f"{document.at(fault['loc'])}: {cause}") from None
    return Network(
        document.path.stem,
        tuple(Node(server.name) for server in file.server),
        tuple(
            Link(link.start, link.stop, link.capacity * 1e6, PROPAGATION_S, usable_rate_bps=link.rate * 1e6)
            for link in file.link
        ),
        tuple(
            Flow(flow.name, tuple(flow.hops), flow.rate * 1e3, PACKET_SIZE_BITS, stated_burst_bits=flow.burst)
            for flow in file.flow
        ),
    )
