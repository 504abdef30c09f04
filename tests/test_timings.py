"""The table of timings keeps up with the product. Nothing is timed here."""

import inspect

import pytest
import typer
from everything import Row
from feature_timings.features import FEATURES, Inputs
from feature_timings.timing import Usage, arguments

from hopcast import api
from hopcast.cli.main import app


@pytest.mark.parametrize("feature", FEATURES, ids=lambda feature: feature.name)
def test_the_api_and_the_command_take_each_call(feature, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    call = feature.prepare(Inputs(tmp_path, size=1, seed=0))
    inspect.signature(getattr(api, call.function)).bind(call.network, **call.options)
    name, *rest = arguments(call)
    typer.main.get_command(app).commands[name].make_context(name, rest)


def test_a_row_may_grow_faster_only_with_a_reason():
    row = Row("plan", "10 flows", "api", Usage(1.0, 1000), Usage(16.0, 1000))
    assert row.grows_too_fast and "GROWS TOO FAST" in str(row)
    assert not row._replace(large=Usage(15.0, 1000)).grows_too_fast
    assert not row._replace(faster_growth="its output is a matrix").grows_too_fast
