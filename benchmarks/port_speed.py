"""The engine's CPU time by kind of port: nanoseconds a packet-hop, and the seconds of its first run.

port_speed.py [SRC ...]  also times the hopcast in each other `src` folder, in turns with this one

Each version compiles from an empty cache. One that lacks gates and multicast leaves those cases out.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import hopcast
from hopcast.network.flow import Flow
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Tcp
from hopcast.simulate.engine.run import run
from hopcast.simulate.engine.work import packet_hops

NODES = "abcdef"
CLASSES = 4
PACKET_HOPS = 2e6
TURNS = 15


def line(**keys: Any) -> Network:
    """Five links in a row, each 60% full. Half of that comes from flows that cross them all."""
    ends = [*pairwise(NODES), *pairwise(NODES[::-1])]
    links = tuple(Link(source, target, 1e9, 1e-6, **keys) for source, target in ends)
    paths = [tuple(NODES), *pairwise(NODES)]
    flows = tuple(
        Flow(f"{''.join(path)}{number}", path, 6.5e7, 4000, traffic_class=number)
        for path in paths
        for number in range(CLASSES)
    )
    return Network("line", tuple(map(Node, NODES)), links, flows)


def cases() -> Iterator[tuple[str, Network]]:
    queues = (Queue(),) * CLASSES
    slopes_bps = (0, 2e8, 2e8, 0)
    yield "FIFO", line()
    yield "DRR", line(scheduler="drr", queues=queues)
    yield "credit-based", line(scheduler="sp", queues=queues, idle_slopes_bps=slopes_bps)
    yield "lossy FIFO", line(loss=1e-4)
    buffered = line(queues=(Queue(buffer_packets=100),))
    yield "TCP", replace(buffered, flows=tuple(Flow(name, tuple(NODES), 1, 11_584, Tcp()) for name in "wxyz"))
    if not hasattr(buffered, "has_gates"):
        return
    from hopcast.network.gates import GateEntry

    for entries in (2, 10_000):
        gates = (GateEntry(25e-6, (0,)), GateEntry(75e-6, (1, 2, 3))) * (entries // 2)
        gated = {"scheduler": "sp", "queues": queues, "gates": gates}
        yield f"{entries:,} gate entries", line(**gated)
        yield f"{entries:,} gate entries, credit-based", line(**gated, idle_slopes_bps=slopes_bps)
    receivers = (
        replace(flow, name=f"{flow.name}>{NODES[hops]}", path=flow.path[: hops + 1], multicast=flow.name)
        for flow in line().flows
        for hops in range(1, len(flow.path))
    )
    yield "FIFO, multicast to every node on the way", replace(line(), flows=tuple(receivers))


def serve() -> None:
    """For each line of input, time all cases once."""
    from hopcast.simulate.engine.prepared import Prepared

    prepared = {name: (network, Prepared.of(network)) for name, network in cases()}
    for _ in sys.stdin:
        times_s = {}
        for name, (network, parts) in prepared.items():
            start_s = time.process_time()
            run(network, PACKET_HOPS / packet_hops(network, 1), seed=0, prepared=parts)
            times_s[name] = time.process_time() - start_s
        print(json.dumps(times_s), flush=True)


def main() -> None:
    sources = [str(Path(hopcast.__file__).parents[1]), *sys.argv[1:]]
    turns: dict[str, list[dict[str, float]]] = {source: [] for source in sources}
    with tempfile.TemporaryDirectory() as cache:
        workers = {
            source: subprocess.Popen(
                [sys.executable, __file__, "--serve"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=os.environ | {"PYTHONPATH": source, "NUMBA_CACHE_DIR": cache},
            )
            for source in sources
        }
        for _ in range(1 + TURNS):
            for source, worker in workers.items():
                assert worker.stdin and worker.stdout
                print(file=worker.stdin, flush=True)
                turns[source].append(json.loads(worker.stdout.readline()))
        for worker in workers.values():
            worker.communicate()
    for source, (first, *later) in turns.items():
        print(f"{source}: the least of {TURNS} turns, and the first with what it had to compile")
        for name, first_s in first.items():
            least_s = min(turn[name] for turn in later)
            print(f"  {name}: {1e9 * least_s / PACKET_HOPS:.1f} ns, {first_s:.1f} s")


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main()
