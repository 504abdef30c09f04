"""A learnt model keeps to the delays that the file states, and a measurement outranks it."""

from dataclasses import replace

import pytest
from support import ROOT

from hopcast import api
from hopcast.trained.model_file import TrainedModel
from hopcast.trained.shipped_models import model_path

CASES = ROOT / "tests/fixtures/verdicts"
ROUTERS = ROOT / "tests/fixtures/routers/network.yaml"
NOT_MET = ("misses", "cannot tell")
ENDS = ["lower_p99_s", "p99_s", "upper_p99_s"]


def predicted(network, **options):
    return api.predict(network, duration_s=1, **options).set_index("flow")


def routers(tmp_path, *edits):
    text = ROUTERS.read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "n.yaml").write_text(text)
    return tmp_path / "n.yaml"


def probes(tmp_path, text):
    (tmp_path / "p.csv").write_text(text)
    return tmp_path / "p.csv"


@pytest.mark.parametrize(
    ("edit", "added_s"),
    [
        (("delay: 50 ns", "delay: 5 ms"), 15e-3 - 150e-9),
        (("defaults:", "defaults:\n  node: {delay: 2 ms}"), 8e-3),
    ],
)
def test_stated_delays_move_an_interval_and_do_not_widen_it(tmp_path, edit, added_s):
    plain = predicted(routers(tmp_path)).loc["control"]
    delayed = predicted(routers(tmp_path, edit)).loc["control"]
    assert (delayed[ENDS] - plain[ENDS]).tolist() == pytest.approx([added_s] * 3, abs=1e-6)
    assert delayed["verdict"] == "misses"


def test_a_probe_over_long_cables_corrects_only_what_the_routers_add(tmp_path):
    near = predicted(routers(tmp_path), probes=probes(tmp_path, "flow,p99 (us)\nsync,380.15"))
    far = predicted(
        routers(tmp_path, ("delay: 50 ns", "delay: 5 ms")),
        probes=probes(tmp_path, "flow,p99 (us)\nsync,15380"),
    )
    assert (far.loc["control", ENDS] - near.loc["control", ENDS]).tolist() == pytest.approx(
        [15e-3] * 3, abs=2e-6
    )


def test_a_probe_does_not_undo_the_delays_of_the_nodes(tmp_path):
    slow = routers(tmp_path, ("defaults:", "defaults:\n  node: {delay: 2 ms}"))
    rows = predicted(slow, probes=ROUTERS.with_name("probes.csv"))
    assert rows["verdict"].dropna().tolist() == ["misses"] * 2 and (rows["lower_min_s"] > 4e-3).all()
    assert "faster than the delays of its path" in rows.loc["sync", "assumptions"]


def test_a_measured_loss_misses_in_every_case():
    rows = predicted(CASES / "probe-loss.yaml", probes=CASES / "probe-loss.csv", scale=1.05)
    assert (
        rows["verdict"].dropna().tolist() == ["misses"] * 4
        and rows.loc["copy", "loss"].tolist() == [0.05] * 2
    )


def test_a_loss_measured_nearby_leaves_a_flow_in_doubt(tmp_path):
    rows = predicted(ROUTERS, probes=probes(tmp_path, "flow,loss\nbackup,5%"))
    assert rows.loc["telemetry", "verdict"] == "cannot tell" and "lose" in rows.loc["telemetry", "reason"]


@pytest.mark.parametrize(("scale", "expected"), [(1.05, "misses"), (0.9, None)])
def test_the_correction_carries_into_more_or_less_traffic(scale, expected):
    rows = predicted(CASES / "probe-whatif.yaml", probes=CASES / "probe-whatif.csv", scale=scale)
    base, what_if = rows.loc["feed"].to_dict("records")
    assert base["verdict"] == "misses" and base["p99_s"] == pytest.approx(2e-3)
    assert what_if["verdict"] in ([expected] if expected else ["misses", "cannot tell"])
    assert what_if["p99_s"] == pytest.approx(2e-3, rel=0.3) and (rows.loc["logs", "p99_s"] > 1e-3).all()


def test_the_correction_carries_into_a_detour(tmp_path):
    network = routers(tmp_path, ("links:", "links:\n  - {nodes: [a, x]}\n  - {nodes: [x, c]}"))
    slow = probes(tmp_path, "flow,p50 (us),p99 (us)\nsync,900,2000\nbackup,880,1950")
    before, after = (
        predicted(network, fail="a-c", probes=each).loc["control"].iloc[1] for each in (None, slow)
    )
    assert (
        "a > x > c" in after["note"] and after["p99_s"] > 3 * before["p99_s"] and after["verdict"] in NOT_MET
    )


def test_a_low_quantile_of_a_probe_bounds_the_high_ones(tmp_path):
    row = predicted(ROUTERS, probes=CASES / "probes-p90.csv").loc["control"]
    assert (
        row["verdict"] == "misses"
        and row["p90_s"] == 5e-3 <= row["lower_p99_9_s"]
        and row["mean_s"] > 4.99e-4
    )
    # Nothing shows where p99.9 lies between p90 and the maximum.
    lenient = routers(tmp_path, ("p99.9: 800 us", "p99.9: 8 ms"))
    assert predicted(lenient, probes=CASES / "probes-p90.csv").loc["control", "verdict"] == "cannot tell"


@pytest.mark.parametrize(
    "text",
    [
        "flow,mean (us)\ncontrol,3000",
        "flow,mean (us),jitter (us)\ncontrol,150,3000",
        "flow,p50 (us),max (us),packets\ncontrol,130,3000,100",
        "flow,p50 (us),p99.9 (us),packets\ncontrol,130,3000,500",
    ],
)
def test_any_sign_of_a_long_tail_in_a_probe_forbids_meets(tmp_path, text):
    lenient = routers(tmp_path, ("p99.9: 800 us", "p99.9: 2 ms"))
    assert predicted(lenient, probes=probes(tmp_path, text)).loc["control", "verdict"] in NOT_MET


def test_a_probe_in_the_wrong_unit_is_refused():
    with pytest.raises(api.HopcastError, match=r"probes-ns.csv, line 2: flow sync .* 12.66 µs"):
        predicted(ROUTERS, probes=CASES / "probes-ns.csv")


def test_a_model_that_did_not_beat_its_baseline_never_says_a_plain_meets(tmp_path):
    trained = TrainedModel.load(model_path("hvnet"))
    card = trained.header.card
    scores = [score.model_copy(update={"beats_baseline": False}) for score in card.scores]
    header = trained.header.model_copy(update={"card": card.model_copy(update={"scores": scores})})
    replace(trained, header=header).save(tmp_path / "weak.safetensors")
    lenient = routers(tmp_path, ("800 us", "5 ms"))
    assert set(api.predict(lenient, effort=0.1)["verdict"].dropna()) == {"meets"}
    assert "meets" not in set(
        api.predict(lenient, model=tmp_path / "weak.safetensors", effort=0.1)["verdict"]
    )
