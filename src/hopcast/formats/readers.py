"""Any of the things that a command takes as NETWORK."""

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from pathlib import Path

from hopcast.base.csv_input import check_size
from hopcast.base.errors import HopcastError
from hopcast.formats.flow_files import Supplied, check_no_direction
from hopcast.formats.gamma_fits import read_gamma, with_gamma
from hopcast.formats.graph_files import graph_document
from hopcast.formats.graph_files.graph_links import DelayOrigin
from hopcast.formats.hvnet_json import hvnet_network, is_hvnet
from hopcast.formats.network_file.document import Document, read_document, trace_paths
from hopcast.formats.network_file.to_network import build_network
from hopcast.formats.network_file.with_flows import with_options
from hopcast.formats.network_notes import network_notes
from hopcast.formats.traces.trace_file import trace_notes
from hopcast.formats.tsn_files import tsnkit, wopanet
from hopcast.formats.tsn_files.converted import ConvertedDocument
from hopcast.network.model import Network


@dataclass(frozen=True)
class Case:
    network: Network
    duration_s: float | None = None
    """How long its source simulated it, if it says."""
    is_hvnet: bool = False
    model: str | None = None
    """The model that its file chooses, as typed."""
    notes: tuple[str, ...] = ()
    """What a user should know of how the file was read."""
    link_assumptions: Mapping[tuple[str, str], tuple[str, ...]] = field(default_factory=dict)
    """By (source, target): what was assumed for a link, as short clauses that name no link."""
    unknown_delays: frozenset[tuple[str, str]] = frozenset()
    """The links that state no delay and have an end without coordinates, where other nodes have some."""
    estimated_delays: frozenset[tuple[str, str]] = frozenset()
    """The links whose delay is worked out from a distance."""
    unmodelled: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """By link: an attribute that is not used, although it bears on latency or loss."""
    traces: tuple[Path, ...] = ()
    """The files that its flows' packets and transfers come from."""
    map_places: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """By node, where it lies to the east and to the north."""
    document: Document | None = field(default=None, compare=False, repr=False)
    """What its files state, as the content of one network file. The papers' formats have none."""
    files: tuple[Path, ...] = ()
    """Those of its document. One of tsnkit's pair may have been found by its name."""

    def with_measured(self, links: Set[tuple[str, str]]) -> "Case":
        """The case once these links have a measured delay, which replaces what was assumed of it."""
        assumptions = {
            hop: tuple(
                text for text in own if hop not in links or text not in graph_document.DELAY_CLAUSES.values()
            )
            for hop, own in self.link_assumptions.items()
        }
        return replace(self, unknown_delays=self.unknown_delays - links, link_assumptions=assumptions)

    @property
    def stated_network(self) -> Network:
        """The network without its estimated delays. Measurements are checked against this one."""
        links = tuple(
            replace(link, delay_s=0.0) if (link.source, link.target) in self.estimated_delays else link
            for link in self.network.links
        )
        return replace(self.network, links=links)


def _graph_case(document: graph_document.GraphDocument) -> Case:
    network = build_network(document)
    unstated = document.links_with_delay(*set(DelayOrigin) - {DelayOrigin.STATED})
    links = tuple(replace(link, lacks_delay=(link.source, link.target) in unstated) for link in network.links)
    return Case(
        replace(network, links=links),
        notes=document.notes,
        link_assumptions=document.link_assumptions,
        unknown_delays=document.links_with_delay(DelayOrigin.UNKNOWN),
        estimated_delays=document.links_with_delay(DelayOrigin.COORDINATES, DelayOrigin.LENGTH),
        unmodelled=document.unmodelled,
        traces=tuple(trace_paths(document)),
        map_places=document.map_places,
        document=document,
        files=(document.path, document.flows_path),
    )


def _document(path: Path, link_rate_bps: float | None) -> Document:
    if wopanet.is_wopanet(path):
        return wopanet.read_wopanet(path, link_rate_bps)
    if path.suffix.lower() == ".csv":
        return tsnkit.read_topology(path)
    return read_document(path)


def _file_case(own: Document, flows: Path | None, link_rate_bps: float | None, supplied: Supplied) -> Case:
    document, notes = with_options(own, flows, supplied)
    case = Case(
        build_network(document, link_rate_bps),
        model=document.content.get("model"),
        notes=tuple(notes),
        traces=tuple(trace_paths(document)),
        document=document,
        files=(own.path, *([flows] if flows else [])),
    )
    if not isinstance(own, ConvertedDocument):
        return case
    unmodelled = dict.fromkeys(case.network.link_index, own.unmodelled) if own.unmodelled else {}
    return replace(case, notes=own.notes + case.notes, unmodelled=unmodelled)


def read_cases(
    path: Path,
    link_rate_bps: float | None = None,
    gamma: Path | None = None,
    flows: Path | None = None,
    supplied: Supplied | None = None,
) -> Iterator[Case]:
    """A file gives one network; a BNNetSimulator folder gives one for each sample.

    `link_rate_bps` replaces every link's rate, except that a topology or a WOPANet file keeps its own.
    """
    for given in (path, gamma, flows):
        if given and not given.exists():
            raise HopcastError(f"{given} does not exist")
        if given and given.is_file():
            check_size(given)
    for given in (path, flows):
        if given and not (given.is_file() or given.is_dir()):  # their start is read twice, to tell the format
            raise HopcastError(f"{given} is a pipe or a device: save it as a file first")
    supplied = supplied or Supplied()
    is_wopanet = path.is_file() and wopanet.is_wopanet(path)
    is_graph = not is_wopanet and graph_document.is_graph(path)
    replacing_rate_bps = None if is_graph or is_wopanet else link_rate_bps
    if path.suffix.lower() == ".csv" and path.is_file():
        path, flows = tsnkit.pair_of(path, flows)
    document = None if is_graph or path.is_dir() else _document(path, link_rate_bps)
    if not (is_graph or flows):
        check_no_direction(path, supplied)
    cases: Iterable[Case]
    if is_graph:
        cases = [_graph_case(graph_document.read_graph(path, flows, link_rate_bps, supplied))]
    elif document and not is_hvnet(document):
        cases = [_file_case(document, flows, replacing_rate_bps, supplied)]
    elif flows or supplied.flow_defaults:
        raise HopcastError(f"{path} has its own flows, and takes no --flows, --packet-size or --slo")
    elif document:
        cases = [Case(hvnet_network(document), is_hvnet=True)]
    else:
        from hopcast.formats.bnnet.samples import read_samples  # it loads networkx

        cases = (Case(sample.network, sample.duration_s) for sample in read_samples(path))
    fits = read_gamma(gamma) if gamma else None
    for case in cases:
        network = case.network.overridden(replacing_rate_bps)
        network = network if fits is None else with_gamma(network, fits)
        yield replace(case, network=network, notes=case.notes + trace_notes(network) + network_notes(network))
