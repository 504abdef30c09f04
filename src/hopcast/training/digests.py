"""A digest of each network's content, which no name and no order of rows has a part in.

Two networks have the same digest if the same flows meet at the same ports. Its first half leaves out the
traffic models, which a data set may fit anew to the same measurement.

Model files store digests, so the arithmetic and the columns here must never change. It works on whole
columns, since a data set can have tens of millions of flows.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from hopcast.base.files import StrPath
from hopcast.network.network_tables import FLOWS, LINK_ENDS, LINKS, NODES, table_path
from hopcast.tables.table import Table

Hashes = NDArray[np.uint64]

_OF_FLOW = (
    "rate_bps",
    "packet_size_bits",
    "size_mix",
    "traffic_class",
    "shaper_rate_bps",
    "shaper_burst_bits",
)
_OF_TRAFFIC = ("traffic", "traffic_parameters", "trace_gaps_s", "trace_bits")
_OF_LINK = ("rate_bps", "delay_s", "scheduler", "queues", "class_queues", "loss")


def _mixed(*columns: Hashes) -> Hashes:
    """One hash for each row of the columns, by SplitMix64."""
    state = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        state += column + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return state


def _summed(keys: Hashes, values: Hashes, wanted: Hashes) -> Hashes:
    """For each of `wanted`, the sum of the values that have that key. A sum is the same in any order."""
    distinct, groups = np.unique(np.concatenate([keys, wanted]), return_inverse=True)
    sums = np.zeros(len(distinct), np.uint64)
    np.add.at(sums, groups[: len(keys)], values)
    return sums[groups[len(keys) :]]


def _entries(lists: pa.Array) -> tuple[pa.Array, Hashes, Hashes]:
    """The entries of all lists, the row of each, and its position in that row."""
    rows = pc.list_parent_indices(lists).to_numpy()
    positions = np.arange(len(rows)) - np.searchsorted(rows, rows)
    return lists.flatten(), rows.astype(np.uint64), positions.astype(np.uint64)


def _hashed(column: pa.Array) -> Hashes:
    kind = column.type
    if pa.types.is_string(kind):
        encoded = column.dictionary_encode()
        texts = (text.encode() for text in encoded.dictionary.to_pylist())
        hashes = np.frombuffer(b"".join(hashlib.sha256(text).digest()[:8] for text in texts), "<u8")
        return hashes[encoded.indices.to_numpy()]
    if pa.types.is_struct(kind):
        return _mixed(*map(_hashed, column.flatten()))
    if pa.types.is_map(kind):
        entries, rows, _ = _entries(column.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))))
        return _summed(rows, _hashed(entries), np.arange(len(column), dtype=np.uint64))
    if pa.types.is_list(kind):
        entries, rows, positions = _entries(column)
        return _summed(rows, _mixed(positions, _hashed(entries)), np.arange(len(column), dtype=np.uint64))
    # Single precision, since a copy that went through a file of text can differ in the last bits.
    numbers = np.asarray(column.fill_null(0), np.float32)
    return numbers.view(np.uint32).astype(np.uint64)


def _read(folder: StrPath, table: Table, columns: Sequence[str]) -> dict[str, pa.Array]:
    stored = pq.read_table(table_path(folder, table), columns=list(columns), use_threads=False)
    return {name: stored[name].combine_chunks() for name in columns}


def _of_rows(table: dict[str, pa.Array], columns: Sequence[str]) -> Hashes:
    return _mixed(*(_hashed(table[name]) for name in columns))


def network_digests(folder: StrPath) -> dict[str, str]:
    """Return the digest of each network in a folder of tables. What no flow uses does not count."""
    flows = _read(folder, FLOWS, ("network", "path", *_OF_FLOW, *_OF_TRAFFIC))
    links = _read(folder, LINKS, (*LINK_ENDS, *_OF_LINK))
    nodes = _read(folder, NODES, (*NODES.key, "delay_s"))
    networks = _hashed(flows["network"])

    # A visit is a flow at one node of its path. It leaves by a port, unless the path ends there.
    names, flow, position = _entries(flows["path"])
    node = _hashed(names)
    next_node = np.where(np.roll(position, -1) > 0, np.roll(node, -1), np.uint64(0))
    node_key = _mixed(networks[flow], node)
    port_key = _mixed(networks[flow], node, next_node)
    own = _mixed(_of_rows(flows, _OF_FLOW)[flow], position)
    visits = _mixed(
        own,
        _summed(_of_rows(nodes, NODES.key), _hashed(nodes["delay_s"]), node_key),
        _summed(_of_rows(links, LINK_ENDS), _of_rows(links, _OF_LINK), port_key),
        _summed(node_key, own, node_key),
        _summed(port_key, own, port_key),
    )

    distinct = flows["network"].unique()
    halves = [
        _summed(networks[flow], each, _hashed(distinct))
        for each in (visits, _mixed(visits, _of_rows(flows, _OF_TRAFFIC)[flow]))
    ]
    rows = zip(distinct.to_pylist(), *halves, strict=True)
    return {name: f"{first:016x}-{second:016x}" for name, first, second in rows}


def differ_in_more_than_traffic_models(digest: str, other: str) -> bool:
    return digest.partition("-")[0] != other.partition("-")[0]
