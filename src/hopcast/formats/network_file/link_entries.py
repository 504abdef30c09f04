"""Which entries of a network file make each link: its own, its fabric's, and one for a single direction."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from hopcast.formats.network_file.defaults import check_defaults_fit, with_defaults
from hopcast.formats.network_file.document import Document, Place
from hopcast.formats.network_file.fabric import Layout
from hopcast.formats.network_file.gates import check_entry_count
from hopcast.formats.network_file.schema import LinkEntry, NetworkFile
from hopcast.formats.network_file.to_links import links_of, unfit_link_keys
from hopcast.network.link import Link

_Ends = tuple[str, ...]


class StatedLink(NamedTuple):
    place: Place
    own: LinkEntry
    sections: tuple[str, ...] = ()
    """The keys of the fabric that have defaults for it. The first counts most."""

    def with_defaults(self, file: NetworkFile) -> LinkEntry:
        of_fabric = (getattr(file.fabric, section) for section in self.sections)
        return with_defaults(self.own, *of_fabric, file.defaults.link)


def _directions(file: NetworkFile, own: LinkEntry) -> list[_Ends]:
    one_way = own.one_way if "one_way" in own.model_fields_set else file.defaults.link.one_way
    return [tuple(own.nodes)] if one_way else [tuple(own.nodes), tuple(own.nodes[::-1])]


def _direction_changes(document: Document, file: NetworkFile) -> dict[_Ends, StatedLink]:
    """Return the one-way entries that stand beside a two-way one, and so change one of its directions."""
    if document.allows_parallel_links:
        return {}
    directions = [_directions(file, own) for own in file.links]
    of_cables = {ends for each in directions if len(each) == 2 for ends in each}
    changes: dict[_Ends, StatedLink] = {}
    for index, (ends, *back) in enumerate(directions):
        if ends in of_cables and not back:
            if ends in changes:
                with document.blaming("links", index):
                    raise ValueError("there already is a link from {} to {}".format(*ends))
            changes[ends] = StatedLink(("links", index), file.links[index])
    return changes


def stated_links(document: Document, file: NetworkFile, layout: Layout) -> Iterator[StatedLink]:
    """Yield the links in the network's order. One whose directions differ comes once for each."""
    changes = _direction_changes(document, file)
    listed: dict[Place, LinkEntry] = {("links", index): own for index, own in enumerate(file.links)}
    for change in changes.values():
        del listed[change.place]
    for link in _with_fabric(document, file, layout, listed):
        directions = _directions(file, link.own)
        if not any(ends in changes for ends in directions):
            yield link
            continue
        for ends in directions:
            own = link.own.model_copy(update={"nodes": list(ends), "one_way": True})
            change = changes.get(ends, StatedLink(link.place, own))
            yield StatedLink(change.place, with_defaults(change.own, own), link.sections)


def _with_fabric(
    document: Document, file: NetworkFile, layout: Layout, added: dict[Place, LinkEntry]
) -> Iterator[StatedLink]:
    """Yield each direction of a fabric's links, since its sender sets the port. Further links follow."""
    changes: dict[_Ends, Place] = {}
    for place, own in added.items():
        for ends in (own.nodes, *([] if own.one_way else [own.nodes[::-1]])):
            changes.setdefault(tuple(ends), place)
    used = set()
    for section, cables in layout.cables.items():
        assert file.fabric
        sections = (section, "switch_links") if section == "core_links" else (section,)
        with document.blaming("fabric", section):
            getattr(file.fabric, section).refuse({"one_way": "the links of a fabric go both ways"})
        for source, target in (ends for cable in cables for ends in (cable, cable[::-1])):
            own = LinkEntry.model_construct(nodes=[source, target], one_way=True)
            of_port = getattr(file.fabric, layout.roles[source]).port
            if change := changes.get((source, target)):
                used.add(change)
                own = with_defaults(own, added[change])
            yield StatedLink(change or ("fabric", section), with_defaults(own, of_port), sections)
    yield from (StatedLink(place, own) for place, own in added.items() if place not in used)


def all_links(
    document: Document, file: NetworkFile, layout: Layout, link_rate_bps: float | None
) -> list[Link]:
    """Full-duplex links are numbered first, so that both directions of one get the same number."""
    classes = 1 + max(with_defaults(flow, file.defaults.flow).traffic_class for flow in file.flows)
    stated = list(stated_links(document, file, layout))
    entries = [link.with_defaults(file) for link in stated]
    with document.blaming():
        check_entry_count(sum(len(entry.gates or ()) * (1 if entry.one_way else 2) for entry in entries))
    of_entries = []
    for (place, own, _), entry in zip(stated, entries, strict=True):
        with document.blaming(*place):
            of_entries.append(links_of(own, entry, classes, link_rate_bps))
    check_defaults_fit(document, "link", file.defaults.link, map(unfit_link_keys, entries))
    for section in layout.cables:
        unfit = (
            unfit_link_keys(entry)
            for link, entry in zip(stated, entries, strict=True)
            if section in link.sections
        )
        check_defaults_fit(document, "link", getattr(file.fabric, section), unfit, ("fabric", section))
    counts: Counter[tuple[str, str]] = Counter()
    order = list(range(len(of_entries)))
    if document.allows_parallel_links:
        order.sort(key=lambda index: -len(of_entries[index]))
    for index in order:
        for side, link in enumerate(of_entries[index]):
            counts[link.source, link.target] += 1
            if (number := counts[link.source, link.target]) > 1 and not document.allows_parallel_links:
                with document.blaming(*stated[index].place):
                    raise ValueError(f"there already is a link from {link.source} to {link.target}")
            if number > 1:
                of_entries[index][side] = replace(link, number=number)
    return [link for directions in of_entries for link in directions]
