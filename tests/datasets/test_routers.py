import tarfile

import numpy as np
import pytest
from support import mirrored

from hopcast.base.errors import HopcastError
from hopcast.config.dataset_settings import ShardName
from hopcast.datasets.routers import CAPTURE, RoutersDataset
from hopcast.network.traffic import Bursts, Cbr


def test_the_public_scenarios_send_the_packets_that_were_counted():
    shard = RoutersDataset(kind="gnnet-2023").read(ShardName(), [mirrored("gnnet-2023")])
    flows = [flow for network in shard.networks for flow in network.flows]
    assert (len(shard.networks), len(flows), shard.left_out) == (25, 1018, {})

    def sent_until(flow, time_s):
        cycle_s = flow.traffic.on_s + flow.traffic.off_s
        return (
            flow.packets_per_s * cycle_s * (time_s // cycle_s + min(time_s % cycle_s / flow.traffic.on_s, 1))
        )

    start_s = CAPTURE["start_s"]
    expected = [
        sent_until(flow, start_s + CAPTURE["duration_s"]) - sent_until(flow, start_s) for flow in flows
    ]
    counted = shard.labels["packets"] / (1 - shard.labels["loss"])
    assert np.quantile(abs(expected / counted - 1), 0.9) < 0.003
    assert {kind for network in shard.networks for kind in network.kinds.values()} == {
        "router",
        "switch",
        "generator",
    }


def cell(mean_s):
    return f"1e6,1000,100,{mean_s},0,0,0,{mean_s},0,{mean_s},1e-4,8000,8000,8000,8000,8000,8000,0"


def write_set(folder, policy="FIFO"):
    """Two routers on one switch. The pair 0, 1 has a steady flow and one with bursts."""
    ports = ["t3-s2-0", "s2-r0-0", "r0-s2-1", "s2-r1-1", "r1-s2-0", "s2-t4-0"]
    edges = "".join(f'edge [ source {p[1]} target {p[4]} bandwidth 1000000000 port "{p}" ]' for p in ports)
    nodes = [f'node [ id {n} label "{n}" schedulingPolicy "{policy}" ]' for n in range(5)]
    idle = "0,0,0,-1,-1,-1,-1,-1,-1,-1,-1,0,0,0,0,0,0,0"
    files = {
        "graphs/g": f"graph [ {''.join(nodes[:2])} ]",
        "graphs/l2": f"graph [ directed 1 multigraph 1 {''.join(nodes)} {edges} ]",
        "routings/r": "0 1\n",
        "routings/l2": "t3-s2-0 s2-t3-0 s2-r0-0 r0-s2-0\n"
        "r0-s2-1 s2-r0-1 s2-r1-1 r1-s2-1\nr1-s2-0 s2-r1-0 s2-t4-0 t4-s2-0\n",
        "routings/tg": "0 1 3 4\n",
        "x/input_files.txt": "7;g;r;l2;l2;tg\n8;g;r;l2;l2;tg\n",
        "x/experimentResults.txt": f"5,0,0,0|{idle};{cell(1)};{idle};{idle};\n" * 2,
        "x/experimentResultsFlows.txt": f"{idle};{cell(0.002)}:{cell(-1)};{idle};{idle};\n" * 2,
        "x/tm/tm-7.txt": "0.5\n0;1;976,8000000,0;976,8000000,500,10,1500000,0,0\n",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    with tarfile.open(folder / "x.tar.gz", "w:gz") as tar:
        tar.add(folder / "x", "x")


def test_the_full_sets_steady_flows_several_flows_a_pair_and_withheld_labels(tmp_path):
    write_set(tmp_path / "cbr_mb")
    shard = RoutersDataset(kind="gnnet-2023", path=str(tmp_path)).read(ShardName(), [str(tmp_path)])
    (network,) = shard.networks
    steady, bursty = network.flows
    assert steady.path == ("t3", "s2", "r0", "s2/r0/r1", "r1", "s2", "t4")
    assert (steady.traffic, bursty.traffic) == (Cbr(offset_s=0.0), Bursts(0.5, 1.5, 0.0))
    assert [steady.packets_per_s, bursty.packets_per_s] == pytest.approx([1000, 250])
    np.testing.assert_allclose(shard.labels[["mean_s", "loss"]], [[0.002, 0.1], [np.nan, 0.1]])
    assert shard.left_out == {"cbr_mb/x/8": "missing entry 'tm-8'"}


def test_another_scheduler_is_not_taken_for_fifo(tmp_path):
    write_set(tmp_path, "WFQ")
    with pytest.raises(HopcastError, match="scheduling policy WFQ"):
        RoutersDataset(kind="gnnet-2023", path=str(tmp_path)).read(ShardName(), [str(tmp_path)])
