import json
import re

import pandas as pd
import pytest
from support import ROOT

from hopcast import api

SHAPED, VIDEO = (ROOT / "examples" / f"{name}.yaml" for name in ("shaped", "video"))


def test_the_docs_show_the_guarantee_and_the_simulation_keeps_to_it(hopcast):
    assert hopcast("bound", SHAPED, "-o", "bounds.csv") in (ROOT / "docs/bounds.md").read_text(
        encoding="utf-8"
    )
    hopcast("simulate", SHAPED, "-o", "simulated.csv")
    ratio = pd.read_csv("simulated.csv")["max_s"] / pd.read_csv("bounds.csv")["bound_s"]
    assert ratio.between(0.2, 1).all()


def test_without_a_shaper_no_number_is_printed_or_written(hopcast):
    printed = hopcast("bound", VIDEO, "-o", "out.csv")
    assert "no guarantee for video: flow video has no shaper" in printed and not re.search(r"\d", printed)
    assert pd.read_csv("out.csv")[["tfa_s", "sfa_s", "bound_s"]].isna().all(axis=None)


def test_an_overload_is_infinite_with_a_flag(hopcast, tmp_path):
    (tmp_path / "n.yaml").write_text(SHAPED.read_text().replace("50 Mbit/s", "99 Mbit/s"))
    assert "infinite" in hopcast("bound", "n.yaml", "-o", "out.json", status=1)
    row = json.loads((tmp_path / "out.json").read_text())[0]
    assert row["overloaded"] is True and row["sfa_s"] is None


def test_hvnet_json_gets_the_fluid_model_and_is_told_so(hopcast, sim2hw_data):
    printed = hopcast("bound", sim2hw_data / "network-configs/nw-0.json", "-o", "out.parquet")
    assert "no bound on the hardware" in printed
    first = pd.read_parquet("out.parquet").iloc[0]
    assert [first["tfa_s"], first["sfa_s"]] == pytest.approx([28.48106972e-6, 27.38512330e-6], rel=1e-9)


def test_ulp_needs_dnc(hopcast):
    assert "--engine dnc" in hopcast("bound", SHAPED, "--ulp", "10s", status=2)


def test_a_deadline_that_is_not_proved_gives_status_1_and_the_queues_can_be_written(hopcast, tmp_path):
    (tmp_path / "n.yaml").write_text(SHAPED.read_text().replace("max: 200 us", "max: 100 us"))
    printed = hopcast("bound", "n.yaml", "--queues", "queues.csv", status=1)
    assert "not proved for control: its bound is 162.2 µs, and hop switch->controller costs most" in printed
    assert pd.read_csv("queues.csv").set_index("source")["backlog_bits"]["sensor"] == 800
    assert "is an input" in hopcast("bound", "n.yaml", "--queues", "n.yaml", status=2)


def test_nothing_is_proved_over_a_link_with_an_attribute_that_is_not_simulated(hopcast, tmp_path):
    nodes = 'node [id 0 label "a"] node [id 1 label "b"]'
    (tmp_path / "n.gml").write_text(f'graph [{nodes} edge [source 0 target 1 rate "1 Gbit/s" jitter "3 ms"]]')
    (tmp_path / "f.csv").write_text("name,from,to,period,packet size,slo max\nf,a,b,1 ms,100 B,1 ms\n")
    assert "the attribute jitter on its path" in hopcast("bound", "n.gml", "--flows", "f.csv", status=1)


@pytest.mark.parametrize(
    ("slo", "verdict", "reason"),
    [
        (
            "max: 200 us, p99.999: 200 us, loss: 0, jitter: 70 us",
            "meets in simulation",
            "its worst case is within",
        ),
        ("max: 160 us", "cannot tell", "its bound is 162.2 µs"),
        ("max: 100 us", "misses", "max is above its limit"),
    ],
)
def test_predict_takes_the_bound_for_what_no_sample_can_confirm(hopcast, tmp_path, slo, verdict, reason):
    text = SHAPED.read_text().replace("max: 200 us", slo).replace("500 ns", "500 ns, buffer: 20 packets")
    (tmp_path / "n.yaml").write_text(text)
    options = ("--duration", "2s", "-o", "out.csv", "--report", "out.html")
    printed = hopcast("predict", "n.yaml", *options, status=int(verdict != "meets in simulation"))
    row = pd.read_csv("out.csv").iloc[0]
    assert row["verdict"] == verdict and reason in row["reason"] and "worst case" in printed
    assert row["max_s"] < row["bound_s"] == pytest.approx(api.bound(tmp_path / "n.yaml")["bound_s"][0])
    assert (
        "Worst case 162.2 µs" in (page := (tmp_path / "out.html").read_text(encoding="utf-8"))
        and ">bound<" in page
    )


def test_a_bound_proves_nothing_where_a_packet_may_be_lost_or_of_real_equipment(tmp_path):
    (tmp_path / "n.yaml").write_text(SHAPED.read_text().replace("500 ns", "500 ns, loss: 1e-12"))
    row = api.predict(tmp_path / "n.yaml", duration_s=1).iloc[0]
    assert row["verdict"] == "misses" and "lose packets at random" in row["reason"]
    (tmp_path / "n.yaml").write_text(SHAPED.read_text().replace("max: 200 us", "max: 1 s"))
    row = api.predict(tmp_path / "n.yaml", model="hvnet", duration_s=1).iloc[0]
    assert row["verdict"] == "cannot tell" and pd.isna(row["bound_s"])
