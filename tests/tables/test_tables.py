import pandas as pd
import pyarrow.parquet as pq
import pytest

from hopcast.base.errors import HopcastError
from hopcast.base.files import atomic
from hopcast.tables import table
from hopcast.tables.latency_tables import DISTRIBUTION, FLOW_STATISTICS

ROWS = pd.DataFrame({"network": ["007", "007"], "flow": ["no", "1e3"], "mean_s": [1e-6, 2e-6]})


def test_a_table_has_its_declared_schema_and_its_source(tmp_path):
    FLOW_STATISTICS.write(ROWS, tmp_path / "t.parquet", source="hardware")
    assert tuple(pq.read_schema(tmp_path / "t.parquet")) == FLOW_STATISTICS.fields
    for frame in (FLOW_STATISTICS.read(tmp_path / "t.parquet"), pd.read_parquet(tmp_path / "t.parquet")):
        assert frame[ROWS.columns].equals(ROWS)
        assert frame["p90_s"].isna().all()
        assert frame.attrs["source"] == "hardware"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS.assign(flow="f"), "007/f twice"),
        (ROWS.assign(mean_us=1.0), "no column mean_us"),
        (ROWS.drop(columns="flow"), "lacks flow in 2 rows"),
    ],
)
def test_rows_that_do_not_fit_are_refused(tmp_path, rows, message):
    with pytest.raises(HopcastError, match=message):
        FLOW_STATISTICS.write(rows, tmp_path / "t.parquet")
    assert not list(tmp_path.iterdir())


def test_another_table_and_a_newer_format_are_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(table, "FORMAT_VERSION", 99)
        FLOW_STATISTICS.write(ROWS, tmp_path / "t.parquet")
    with pytest.raises(HopcastError, match="not a distribution table"):
        DISTRIBUTION.read(tmp_path / "t.parquet")
    with pytest.raises(HopcastError, match="newer hopcast"):
        FLOW_STATISTICS.read(tmp_path / "t.parquet")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "f").write_text("old")
    with pytest.raises(OSError, match="full"), atomic(tmp_path / "f") as partial:
        partial.write_text("half")
        raise OSError("full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("f", "old")]
