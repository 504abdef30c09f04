from pathlib import Path

from support import ROOT

EXAMPLE = ROOT / "examples/calibrate"


def test_the_example_from_its_probes_to_a_verdict(hopcast):
    network = EXAMPLE / "network.yaml"
    printed = hopcast(
        "calibrate", network, "--probes", EXAMPLE / "probes.csv", "-o", "e.yaml", "--report", "fit.html"
    )
    assert "burst" in printed and "error before" in printed and "flows that the fit did not see" in printed
    page = Path("fit.html").read_text(encoding="utf-8")
    assert page.count('class="after"') == page.count('class="before"') > 20
    assert "calibrated-simulation" in hopcast("predict", network, "--equipment", "e.yaml")
    assert "on the equipment of probes.csv" in hopcast(
        "simulate", network, "--equipment", "e.yaml", "--duration", "1s"
    )


def test_mistakes_are_refused_before_the_fit(hopcast):
    network = EXAMPLE / "network.yaml"
    assert "--probes FILE" in hopcast("calibrate", network, status=2)
    assert "is an input" in hopcast(
        "calibrate", network, "--probes", EXAMPLE / "probes.csv", "-o", network, status=2
    )
    assert "give linux, huawei or a file" in hopcast("predict", network, "--equipment", "cisco", status=2)
