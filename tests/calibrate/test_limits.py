"""What calibration does with the keys of time-sensitive networks."""

import pytest
import yaml

from hopcast import api
from hopcast.base.errors import HopcastError


def written(folder, top=None, link=None, flow=None):
    links = [{"nodes": list(ends), "rate": "1 Gbit/s"} for ends in ("ab", "bc", "bd")]
    links[0] |= link or {}
    stream = {"name": "s", "from": "a", "to": "c", "period": "1 ms", "packet_size": "300 B"} | (flow or {})
    path = folder / "network.yaml"
    path.write_text(yaml.safe_dump({"links": links, "flows": [stream]} | (top or {})))
    return path


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({"link": {"scheduler": "sp", "gates": "100 us: 0; 100 us: none"}}, "the gates of link a->b"),
        ({"top": {"clock_error": "1 us"}}, "the clock_error of network"),
        ({"flow": {"to": ["c", "d"]}}, "the multicast of flow s"),
    ],
)
@pytest.mark.parametrize("command", [api.calibrate, api.predict])
def test_they_are_refused_by_name_before_a_probe_is_read(tmp_path, command, keys, name):
    (tmp_path / "probes.csv").write_text("no measurements")
    with pytest.raises(HopcastError, match=name):
        command(written(tmp_path, **keys), probes=tmp_path / "probes.csv")


@pytest.mark.parametrize("source", [{"equipment": "huawei"}, {"model": "hvnet"}])
def test_no_measured_model_confirms_a_variation(tmp_path, source):
    routers = {"defaults": {"node": {"equipment": "router"}}}
    path = written(tmp_path, routers, {"queues": 4, "max_gate_entries": 8}, {"slo": {"variation": "1 s"}})
    assert api.predict(path)["verdict"].item() == "meets in simulation"
    assert api.predict(path, **source)["verdict"].item() == "cannot tell"
