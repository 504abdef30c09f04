"""The CPU time of `hopcast bound` on networks that `hopcast schedule` has given gates and offsets.

They are Thales's network, and the instance of tsnkit with the most frames that has a schedule. The last case
is that instance without its gates, and with a slow stream that brings it near the limit on frames.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

from against_tsnkit import study_content
from public_data import mirrored
from scheduled_runs import read, scheduled
from thales import GATED, SHAPED, write_network
from thales_streams import STREAMS, read_streams

from hopcast import api
from hopcast.base.garbage import collect_garbage_rarely
from hopcast.bounds.guarantees import guarantees
from hopcast.network.model import Network

LARGEST_INSTANCE = "253"
# The slow stream makes the hyperperiod so many times as long.
SLOWER = 21


def scheduled_thales() -> Network:
    with tempfile.TemporaryDirectory() as folder:
        given = write_network(read_streams(mirrored(STREAMS)), Path(folder, "thales.yaml"))
        output = Path(folder, "scheduled.yaml")
        api.schedule(given, gate=GATED, shape=SHAPED, output=output)
        return read(output)


def scheduled_instance() -> Network:
    path = next(mirrored("tsnkit").rglob(f"{LARGEST_INSTANCE}_task.csv"))
    return scheduled(study_content(path, "published"), gate=0).network


def near_the_limit(network: Network) -> Network:
    period_s = SLOWER * max(flow.cycle_s for flow in network.flows if flow.is_periodic)
    slow = replace(network.flows[0], name="slow", rate_bps=network.flows[0].packet_size_bits / period_s)
    links = tuple(replace(link, gates=()) for link in network.links)
    return replace(network, links=links, flows=(*network.flows, slow))


def main() -> None:
    collect_garbage_rarely()  # as the command does
    instance = scheduled_instance()
    networks = {
        "Thales": scheduled_thales(),
        f"tsnkit's {LARGEST_INSTANCE}": instance,
        "near the limit on frames": near_the_limit(instance),
    }
    for name, network in networks.items():
        started_s = time.process_time()
        bounded = guarantees([network]).flows["bound_s"].count()
        print(f"{name}: {bounded} bounds in {time.process_time() - started_s:.2f} CPU s")


if __name__ == "__main__":
    main()
