"""The network file again, with a schedule in it. docs/tsn.md says what is kept."""

import codecs
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from hopcast.base.errors import HopcastError
from hopcast.formats.network_file.document import Document, parse_document
from hopcast.formats.network_file.to_network import build_network
from hopcast.formats.writers.content import Content, is_yaml, move_traces, without_empty_parts
from hopcast.formats.writers.failed_parts import drop_idle_defaults, without_failed
from hopcast.formats.writers.scheduled_keys import offset_text, port_keys, set_flows, set_ports
from hopcast.formats.writers.yaml_edit import edited
from hopcast.formats.writers.yaml_text import block, comment
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.traffic import Poisson, Trace

# The comment that starts like this is of the last run, so the next one replaces it.
STATUS_MARK = "hopcast schedule: "


@dataclass(frozen=True)
class ScheduledFile:
    body: str
    network: Network
    """As it is read from that text."""
    lost_comments: bool
    line_end: str

    def text(self, status: str, remarks: Sequence[str]) -> str:
        head = "".join(f"{comment(line)}\n" for line in (STATUS_MARK + status, *remarks))
        return (head + self.body).replace("\n", self.line_end)


def scheduled_file(
    document: Document, content: Content, before: Network, after: Network, path: Path
) -> ScheduledFile:
    """Return the file that will lie at `path`, and describes `after`.

    `content` is that of the document, standing alone. It describes `before`, and is used up.
    """
    if len(after.links) < len(before.links):
        content = without_failed(replace(document, content=content), before, after)
    set_ports(content, before, after)
    set_flows(content, before, after)
    drop_idle_defaults(Document(path, content, {}), after)
    content = without_empty_parts(content)

    typed = _decoded(document.path.read_bytes()) if is_yaml(document) else ""
    written = _edited_file(typed, content, path) if typed else None
    lost_comments = bool(typed) and not written
    try:
        body, read = written or _parsed(block(content) + "\n", path)
        move_traces(read.content, path.parent, None)  # the folder may not be there yet
        network = build_network(read)
    except HopcastError as error:
        raise RuntimeError(f"the scheduled file cannot be read back: {error}") from None
    if difference := next(_differences(network, after), None):
        raise RuntimeError(f"the scheduled file differs from the schedule in {difference}")
    return ScheduledFile(body, network, lost_comments, "\r\n" if "\r\n" in typed else "\n")


def _decoded(data: bytes) -> str:
    return data.decode(
        "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    )


def _parsed(text: str, path: Path) -> tuple[str, Document]:
    return text, parse_document(path, text.encode())


def _edited_file(typed: str, content: Content, path: Path) -> tuple[str, Document] | None:
    """Return the typed text with this content, or None if it has a form that cannot be edited."""
    text = re.sub(r"\r\n?", "\n", typed).removesuffix("\n") + "\n"
    text = re.sub(rf"\A# {STATUS_MARK}.*\n", "", text)
    with suppress(HopcastError, yaml.YAMLError):
        body, read = _parsed(edited(text, parse_document(path, text.encode()).content, content), path)
        if read.content == content:
            return body, read
    return None


def _differences(read: Network, meant: Network) -> Iterator[str]:
    if len(read.links) != len(meant.links) or len(read.flows) != len(meant.flows):
        yield "the number of links or flows"
        return
    if read.clock_error_s != meant.clock_error_s:
        yield "the clock error"
    nodes = set(meant.nodes)  # it may still have those that a failure left on no link
    yield from (f"node {node.name}" for node in read.nodes if node not in nodes)
    for link, other in zip(read.links, meant.links, strict=True):
        queues = min(len(link.queues), len(other.queues))
        if _comparable_link(link, queues) != _comparable_link(other, queues):
            yield f"link {other.name}"
    for flow, other_flow in zip(read.flows, meant.flows, strict=True):
        if _comparable_flow(flow) != _comparable_flow(other_flow):
            yield f"flow {other_flow.name}"


def _comparable_link(link: Link, queues: int) -> object:
    """Either network has the queues that its flows need, so any further ones do not count."""
    return replace(link, queues=link.queues[:queues], gates=(), idle_slopes_bps=()), port_keys(link)


def _comparable_flow(flow: Flow) -> object:
    """A multicast stream that has one receiver left is read as a plain flow, and one path splits nothing."""
    offset = offset_text(flow)
    traffic = flow.traffic if offset is None else replace(flow.traffic, offset_s=None)  # type: ignore[type-var]
    plain = replace(flow, name=flow.multicast or flow.name, multicast=None, is_split=False, traffic=traffic)
    if isinstance(traffic, Trace):  # a capture's sizes follow the framing on its path, which may be new
        without_sizes = replace(plain, traffic=Poisson(), rate_bps=1, packet_size_bits=1, size_mix=())
        return without_sizes, traffic.recording.gaps_s.tobytes()
    return plain, offset
