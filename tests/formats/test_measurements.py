import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import line, mutated

from hopcast.api.table_files import write_output
from hopcast.base.errors import HopcastError
from hopcast.config.simulate import BuiltinSimulation
from hopcast.formats.measurements import packet_blocks
from hopcast.formats.measurements.read import read_measurements
from hopcast.simulate.builtin import simulate_network
from hopcast.tables.latency_tables import FLOW_STATISTICS
from hopcast.tables.statistics import LATENCIES

NETWORK = line(["ab", "abc", "bc"])
SUMMARY = "flow,mean_us,p99_9_us,loss\nabc,12.5,40,0.01\n"
PACKETS = "seq,flow,latency_us\n1,abc,10\n2,abc,15.0\n3,abc,\n4,ab,7\n"
BINNED = "flow;latency_us;count;lost\nabc;10,5;90;no\nabc;20;7;no\nab;0;3;yes\n"
HGRM = """       Value     Percentile TotalCount 1/(1-Percentile)

       10.00 0.000000000000          6           1.00
       20.00 0.900000000000        900          10.00
       40.00 0.999000000000        999        1000.00
       50.00 1.000000000000       1000
#[Mean    =        12.50, StdDeviation   =         3.00]
"""


def read(tmp_path, text, name="m.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_measurements(tmp_path / name, NETWORK).set_index("flow")


@pytest.mark.parametrize(
    "text",
    [
        SUMMARY,
        "flow,mean_us,p99_9_us,loss,Remarks\nabc,\uff11\uff12.5,40,0.01,fine\n",
        "\ufeffLab run 3\r\n\r\nFlow;Mean (µs);P99.9 [ms];Loss (%)\r\nabc;12,5;0,040;1\r\n;;;\r\n",
        "name\tavg\tp99.9\tloss\tcomment\nabc\t12.5 us\t0.04ms\t1%\tfine",
    ],
)
def test_a_summary_as_people_save_it(tmp_path, text):
    rows = read(tmp_path, text)
    assert rows.loc["abc", ["mean_s", "p99_9_s", "loss"]].tolist() == pytest.approx([12.5e-6, 40e-6, 0.01])
    assert rows["mean_s"].isna().tolist() == [True, False, True]


@pytest.mark.parametrize("name", ["m.csv", "m.parquet"])
def test_our_own_output_is_a_summary(tmp_path, name):
    statistics = simulate_network(NETWORK, BuiltinSimulation()).statistics
    write_output(FLOW_STATISTICS, statistics, tmp_path / name)
    columns = [*LATENCIES, "loss", "packets"]
    pd.testing.assert_frame_equal(read_measurements(tmp_path / name, NETWORK)[columns], statistics[columns])


@pytest.mark.parametrize(
    "text",
    [
        PACKETS,
        "\ufefft\r\n\r\nS; Flow; Delay ms\r\n1; abc; 0,01\r\n\r\n2;abc;0,015\r\n;;\r\n3;abc;\r\n4;ab;7e-3",
        None,
    ],
)
def test_packets_in_any_form_and_in_small_blocks(tmp_path, text, monkeypatch):
    monkeypatch.setattr(packet_blocks, "BLOCK_BYTES", 48)
    frame = pd.DataFrame(
        {"flow": pd.Categorical(["abc"] * 3 + ["ab"]), "latency_ns": pd.array([10_000, 15_000, None, 7000])}
    )
    rows = read(tmp_path, text) if text else read(tmp_path, frame.to_parquet(), "m.parquet")
    assert rows.loc["abc", ["mean_s", "max_s", "loss", "packets"]].tolist() == pytest.approx(
        [12.5e-6, 15e-6, 1 / 3, 2]
    )
    assert rows.loc["ab", "loss"] == 0 and np.isnan(rows.loc["bc", "mean_s"])


@pytest.mark.parametrize("text", [HGRM, HGRM.replace(".", ",").replace("\n", "\r\n")])
def test_a_folder_of_hgrm_files(tmp_path, text):
    read(tmp_path, text, "abc.us.hgrm")
    row = read_measurements(tmp_path, NETWORK).set_index("flow").loc["abc"]
    assert (1e6 * row[["min_s", "mean_s", "p90_s", "p99_s", "max_s"]]).tolist() == pytest.approx(
        [10, 12.5, 20, 30, 50]
    )
    assert row["packets"] == 1000


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("", "m.csv", "is empty"),
        (SUMMARY.replace("mean_us", "mean"), "m.csv", "line 2: mean: '12.5' needs a unit"),
        (SUMMARY.replace("12.5", "-3"), "m.csv", "line 2: mean: '-3 us' is not a latency"),
        (SUMMARY.replace("12.5", "nan"), "m.csv", "line 2: mean: 'nan' is not a value"),
        (SUMMARY.replace("0.01", "5"), "m.csv", "line 2: loss"),
        (SUMMARY.replace("abc", "x"), "m.csv", "line 2: the network has no flow 'x'"),
        (SUMMARY + "abc,1,2,0", "m.csv", "line 3: flow abc is given twice"),
        ("flow,latency_us\nAB,9\nab,9\nbc,9\nabc,9\nab,9\n", "m.csv", "the network has no flow 'AB'"),
        (SUMMARY.replace("mean_us", "p50_ms"), "m.csv", "p50 is above p99.9"),
        (SUMMARY.replace("p99_9", "p999"), "m.csv", "unknown column 'p999_us' (did you mean p99_9?)"),
        (PACKETS.replace("_us", ""), "m.csv", "needs a unit"),
        (PACKETS.replace("15.0", "NaN"), "m.csv", "packet 2: 'NaN' is not a latency"),
        (PACKETS.replace("4,ab", "4,x"), "m.csv", "packet 4: the network has no flow 'x'"),
        ("no", "m.parquet", "not a Parquet file"),
        (HGRM, "abc.hgrm", "<flow>.<unit>.hgrm"),
        (HGRM[:200], "abc.us.hgrm", "abc.us.hgrm"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, text, name, message):
    with pytest.raises(HopcastError, match=re.escape(message)):
        read(tmp_path, text, name)


@pytest.mark.parametrize(
    ("text", "name"), [(SUMMARY, "m.csv"), (PACKETS, "m.csv"), (BINNED, "m.csv"), (HGRM, "abc.us.hgrm")]
)
@given(data=st.data())
def test_any_input_gives_measurements_or_a_clear_error(tmp_path_factory, data, text, name):
    try:
        rows = read(tmp_path_factory.mktemp("measured"), data.draw(mutated(text)), name)
    except HopcastError as error:
        assert name in str(error)
    else:
        latencies = rows[list(LATENCIES)].stack().dropna()
        assert len(latencies) or rows["loss"].notna().any()
        assert (latencies > 0).all() and np.isfinite(latencies).all()
