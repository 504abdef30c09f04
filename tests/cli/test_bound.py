import json
import re

import pandas as pd
import pytest
from support import ROOT

SHAPED, VIDEO = (ROOT / "examples" / f"{name}.yaml" for name in ("shaped", "video"))


def test_the_docs_show_the_guarantee_and_the_simulation_keeps_to_it(hopcast):
    assert hopcast("bound", SHAPED, "-o", "bounds.csv") in (ROOT / "docs/bounds.md").read_text(
        encoding="utf-8"
    )
    hopcast("simulate", SHAPED, "-o", "simulated.csv")
    ratio = pd.read_csv("simulated.csv")["max_s"] / pd.read_csv("bounds.csv")[["tfa_s", "sfa_s"]].min(axis=1)
    assert ratio.between(0.2, 1).all()


def test_without_a_shaper_no_number_is_printed_or_written(hopcast):
    printed = hopcast("bound", VIDEO, "-o", "out.csv")
    assert "no guarantee for video: flow video has no shaper" in printed and not re.search(r"\d", printed)
    assert pd.read_csv("out.csv")[["tfa_s", "sfa_s"]].isna().all(axis=None)


def test_an_overload_is_infinite_with_a_flag(hopcast, tmp_path):
    (tmp_path / "n.yaml").write_text(SHAPED.read_text().replace("50 Mbit/s", "99 Mbit/s"))
    assert "infinite" in hopcast("bound", "n.yaml", "-o", "out.json")
    row = json.loads((tmp_path / "out.json").read_text())[0]
    assert row["overloaded"] is True and row["sfa_s"] is None


def test_hvnet_json_gets_the_fluid_model_and_is_told_so(hopcast, sim2hw_data):
    printed = hopcast("bound", sim2hw_data / "network-configs/nw-0.json", "-o", "out.parquet")
    assert "no bound on the hardware" in printed
    first = pd.read_parquet("out.parquet").iloc[0]
    assert [first["tfa_s"], first["sfa_s"]] == pytest.approx([28.48106972e-6, 27.38512330e-6], rel=1e-9)


def test_ulp_needs_dnc(hopcast):
    assert "--engine dnc" in hopcast("bound", SHAPED, "--ulp", "10s", status=2)
