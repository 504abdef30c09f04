"""What a network file states, as against what it leaves to hopcast. A default counts as stated."""

from typing import NamedTuple

from hopcast.formats.network_file.defaults import with_defaults
from hopcast.formats.network_file.document import Document
from hopcast.formats.network_file.fabric import layout_of
from hopcast.formats.network_file.link_entries import stated_links
from hopcast.formats.network_file.to_network import validated
from hopcast.network.flow import LinkKey
from hopcast.network.model import Network


class Stated(NamedTuple):
    classes: frozenset[str]
    """The names of the network's flows that state their class."""
    schedulers: frozenset[LinkKey]
    """The links that state their scheduler."""
    queues: frozenset[LinkKey]
    """The links that list a buffer for each of several queues, and so state how many they have."""


def stated_in(document: Document, network: Network) -> Stated:
    """`network` is the one that the document gives."""
    file = validated(document)
    entries = (link.with_defaults(file) for link in stated_links(document, file, layout_of(file.fabric)))
    of_directions = (entry for entry in entries for _ in range(1 if entry.one_way else 2))
    links = {link.key: entry for link, entry in zip(network.links, of_directions, strict=True)}
    with_class = {
        name
        for own in file.flows
        if "traffic_class" in with_defaults(own, file.defaults.flow).model_fields_set
        for name in own.names
    }
    return Stated(
        frozenset(flow.name for flow in network.flows if (flow.multicast or flow.name) in with_class),
        frozenset(key for key, entry in links.items() if "scheduler" in entry.model_fields_set),
        frozenset(key for key, entry in links.items() if len(entry.buffer or ()) > 1),
    )
