"""Every kind that is declared is implemented, and none runs as another."""

import subprocess
import sys
from dataclasses import dataclass
from typing import ClassVar, get_args

import pytest
from support import Checkout, line

from hopcast.formats.network_file.schema import TrafficKind
from hopcast.network.flow import Flow
from hopcast.network.framing import FRAMES, Framing
from hopcast.network.scheduling import SCHEDULERS, Scheduler
from hopcast.network.traffic import TRAFFIC_MODELS, CongestionControl, Poisson
from hopcast.simulate.compiled import sources_hash
from hopcast.simulate.engine import disciplines, event_loop
from hopcast.simulate.engine.layout import DISCIPLINES
from hopcast.simulate.engine.run import run
from hopcast.simulate.engine.tcp import connection, sender
from hopcast.simulate.traffic import sources


def test_every_scheduler_has_a_discipline():
    assert set(get_args(Scheduler)) == set(SCHEDULERS)
    assert (
        {*SCHEDULERS, "credit-based", "token-bucket", "core"} == set(DISCIPLINES) == set(disciplines.MODULES)
    )
    assert len(set(disciplines.MODULES.values())) == len(DISCIPLINES)


def test_every_traffic_model_has_a_module():
    assert set(get_args(TrafficKind)) == set(TRAFFIC_MODELS)
    assert {*TRAFFIC_MODELS, sources.BACKLOGGED} == {*sources.MODELS, "tcp"}
    assert len(set(sources.MODELS.values())) == len(sources.MODELS)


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


def test_an_edit_to_a_discipline_gives_the_event_loop_another_cache(tmp_path):
    checkout = Checkout.at(tmp_path)
    name = "from hopcast.simulate.engine.event_loop import carry; print(carry.py_func.__qualname__)"
    with (tmp_path / "src/hopcast/simulate/engine/disciplines/drr.py").open("a") as file:
        file.write("# edited\n")
    edited = subprocess.check_output([sys.executable, "-c", name], env=checkout.environment(), text=True)
    assert event_loop.carry.py_func.__qualname__ == f"carry_{sources_hash()}" != edited.strip()
