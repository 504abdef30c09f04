"""The geometry of the slowdown's plot and of a fabric's map."""

import math
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from transfer_networks import cable, leaf_spine, sizes, transfers

from hopcast.report.network_map import NetworkMap
from hopcast.report.slowdown_plot import ALL_SIZES_ENDS, CLASSES_WIDTH, HEIGHT, slowdown_plot
from hopcast.report.tiers import tiers_of
from hopcast.tables.transfer_statistics import ALL_SIZES, SIZE_CLASSES, SizeRange, TransferStatistic


def row(of_sizes, p99, count=10_000, upper=None):
    values = {"slowdown_p50": 1.0, "slowdown_p99": p99}
    ends = {f"{end}_{name}": value for name, value in values.items() for end in ("lower", "upper")}
    ends["upper_slowdown_p99"] = upper or p99
    return {**of_sizes._asdict(), "transfers": count, "transfers_unfinished": 0, **values, **ends}


def test_points_and_limits_stand_at_their_sizes_and_slowdowns():
    slo = [
        (TransferStatistic("slowdown", "p99", SizeRange(0, 1e4)).name, 10),
        ("slowdown_p50", 2),
        ("completion_p99_s", 1),
    ]
    small, medium, large, largest = SIZE_CLASSES[:4]
    rows = [
        row(ALL_SIZES, 20),
        row(small, 100),
        row(medium, 10),
        row(large, 5, upper=math.inf),
        row(largest, 5, count=500),
    ]
    plot = slowdown_plot(transfers("f", "ab", slo, sizes=sizes(1)), rows)
    p50, p99 = plot.series
    assert [point.x / CLASSES_WIDTH for point in p50.classes] == [1 / 8, 3 / 8, 5 / 8, 7 / 8]
    assert {point.y for point in p50.classes} == {HEIGHT}

    at_100, at_10, open_ended = p99.classes  # the last class has too few transfers
    assert HEIGHT - at_100.y == pytest.approx(2 * (HEIGHT - at_10.y), abs=0.2)
    assert open_ended.y is None and open_ended.is_open and at_10.y < open_ended.low_y
    of_small, of_all = plot.limits
    assert of_small[:3] == (0, CLASSES_WIDTH / 2, at_10.y) and of_all[:2] == ALL_SIZES_ENDS
    assert (at_10.y, "10") in plot.slowdown_ticks and (CLASSES_WIDTH / 2, "10 kB") in plot.size_ticks


def test_too_few_transfers_give_no_plot():
    rows = [row(each, 2, count=5) for each in (ALL_SIZES, SIZE_CLASSES[0])]
    assert slowdown_plot(transfers("f", "ab", sizes=sizes(1)), rows) is None


def test_a_large_fabric_lies_in_rows_with_each_host_under_its_leaf():
    links = [*leaf_spine(16, 8, 32), *cable("gateway", "s0")][::-1]
    dots = NetworkMap(links, [0.5] * len(links), {}).dots
    assert len(dots) == 512 + 16 + 8 + 1
    assert dots["h0"].y > dots["l0"].y > dots["s0"].y > dots["gateway"].y
    assert all(abs(dots[f"h{host}"].x - dots[f"l{host // 32}"].x) < 820 / 32 for host in range(512))
    named_x = sorted(dot.x for name, dot in dots.items() if name.startswith("h") and dot.name_y)
    assert len(named_x) > 4 and min(right - left for left, right in pairwise(named_x)) > 30


@pytest.mark.parametrize(
    "edges", [["ab", "bc", "ca"], ["sa", "sb", "sc"], ["sa", "sb", "st", "tc", "td"], ["ab", "cd"]]
)
def test_other_shapes_are_no_fabric(edges):
    assert tiers_of(nx.Graph(map(tuple, edges))) is None


def test_the_loads_on_a_map_do_not_overprint_each_other():
    links = leaf_spine(4, 2, 8)
    drawn = NetworkMap(links, [0.4] * len(links), {})
    working = links[2:]
    labelled = drawn.labelled(drawn.lines(working, [0.4] * len(working)))
    assert labelled[0].load is None
    of_hosts = sorted(line.middle[0] for line in labelled if line.name.startswith("h"))
    assert len(of_hosts) >= 4 and min(np.diff(of_hosts)) > 40
