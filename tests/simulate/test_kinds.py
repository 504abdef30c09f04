"""Every kind that is declared is implemented, and none runs as another."""

import subprocess
import sys
from dataclasses import dataclass
from typing import ClassVar, get_args

import pytest
from support import Checkout, line

from hopcast.formats.network_file.schema import FlowEntry
from hopcast.network.flow import Flow
from hopcast.network.framing import FRAMES, Framing
from hopcast.network.keys import Key, Word, by_name
from hopcast.network.traffic import TRAFFIC_KEYS, TRAFFIC_MODELS, CongestionControl, Poisson
from hopcast.simulate.compiled import sources_hash
from hopcast.simulate.engine import event_loop
from hopcast.simulate.engine.run import run
from hopcast.simulate.engine.tcp import connection, sender


def test_no_two_kinds_of_traffic_share_their_packets_or_a_key_with_flows():
    next_packets = [model.next_packet for model in TRAFFIC_MODELS.values() if model.next_packet]
    assert len(set(next_packets)) == len(next_packets)
    assert not TRAFFIC_KEYS.keys() & {field.alias or name for name, field in FlowEntry.model_fields.items()}


def test_kinds_that_share_a_key_must_take_the_same_values():
    with pytest.raises(TypeError, match="different values for the key on"):
        by_name([TRAFFIC_KEYS["on"], Key("on", "is_on", Word(("yes", "no")), "")])


def test_every_congestion_control_and_framing_is_there():
    assert set(get_args(CongestionControl)) == set(connection.CONGESTION_CONTROLS) == set(sender.MODULES)
    assert set(get_args(Framing)) == set(FRAMES)


def test_an_unknown_kind_does_not_run():
    @dataclass(frozen=True)
    class Pareto(Poisson):
        kind: ClassVar[str] = "pareto"

    with pytest.raises(KeyError, match="pareto"):
        run(line([Flow("f", ("a", "b"), 1e6, 800, Pareto())]), 1, 0)
    with pytest.raises(KeyError, match="gates"):
        run(line(["ab"], scheduler="gates"), 1, 0)


@pytest.mark.parametrize("module", ["schedulers/drr", "traffic/on_off", "random_numbers"])
def test_an_edit_to_a_kind_gives_the_event_loop_another_cache(tmp_path, module):
    checkout = Checkout.at(tmp_path)
    name = "from hopcast.simulate.engine.event_loop import carry; print(carry.py_func.__qualname__)"
    with (tmp_path / f"src/hopcast/network/{module}.py").open("a") as file:
        file.write("# edited\n")
    edited = subprocess.check_output([sys.executable, "-c", name], env=checkout.environment(), text=True)
    assert event_loop.carry.py_func.__qualname__ == f"carry_{sources_hash()}" != edited.strip()
