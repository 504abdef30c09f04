import re

import numpy as np
import pytest
from rsync_archive import needs_rsync, packet_rows, repeat_path, rsync_daemon

from hopcast.config.root import Data
from hopcast.data import reduction
from hopcast.data.raw_hvnet import reduce
from hopcast.data.raw_hvnet.fetch import fetch_and_reduce
from hopcast.data.raw_hvnet.tabulate import raw_labels
from hopcast.data.reduction import fit_gamma
from hopcast.errors import HopcastError
from hopcast.histogram_table import HISTOGRAMS

ROWS = packet_rows([1e-3, 1e-4, 1e-4], packets=20_000)


@pytest.fixture(autouse=True)
def _no_mirror(monkeypatch):
    monkeypatch.delenv("HOPCAST_MIRROR", raising=False)


def reduced(rows, folder):
    rows.to_csv(folder / "packets.csv")
    return reduce.reduce_packets(folder / "packets.csv", "nw-7")


def test_the_compact_table_gives_the_statistics_of_the_packets(tmp_path, monkeypatch):
    whole = reduced(ROWS, tmp_path)
    monkeypatch.setattr(reduce, "BLOCK_BYTES", 100_000)
    HISTOGRAMS.write(reduced(ROWS[ROWS.columns[::-1]], tmp_path), tmp_path / "nw-7.parquet", source="test")
    stored = HISTOGRAMS.read(tmp_path / "nw-7.parquet")
    assert np.array_equal(np.stack(stored["sampled_gaps_s"]), np.stack(whole["sampled_gaps_s"]))
    assert stored["gap_count"].between(19_990, 19_999).all()

    table = raw_labels([tmp_path / "nw-7.parquet"]).statistics
    latency_s = (ROWS["latency"] / 1e9).groupby(ROWS["dstport"])
    assert table[["network", "flow", "packets"]].to_numpy().tolist() == [
        ["nw-7", f"f{k}", 20_000] for k in range(3)
    ]
    exact = {"mean_s": latency_s.mean(), "max_s": latency_s.max(), "variance_s2": latency_s.var(ddof=0)}
    for name, values in exact.items():
        np.testing.assert_allclose(table[name], values, rtol=1e-9)
    np.testing.assert_allclose(table["p90_s"], latency_s.quantile(0.9), rtol=0.002)
    assert table["loss"].isna().all()


def test_the_gamma_fit_finds_the_shape_and_scale(tmp_path):
    rows = reduced(ROWS, tmp_path)
    flows = list(zip(rows["gap_count"], rows["sampled_gaps_s"], strict=True))
    fits = fit_gamma({1e6: flows[:1], 1e7: flows[1:]})
    np.testing.assert_allclose(fits, [[1e6, 1.2, 1e-3 / 1.2], [1e7, 1.2, 1e-4 / 1.2]], rtol=0.05)


def test_gaps_are_sampled_from_the_whole_file():
    sample = reduction.GapSample(np.random.default_rng(0))
    for times_ns in np.split(np.arange(200_000).cumsum(), 20):
        sample.add(times_ns)
    assert len(sample.gaps_s) == 10_000
    assert [sample.gaps_s.mean(), sample.gaps_s[:1000].mean()] == pytest.approx([1e-4, 1e-4], rel=0.05)


def test_a_few_stray_rows_are_skipped_and_another_format_is_refused(tmp_path):
    stray = ROWS.copy()
    stray.loc[:9, "dstport"], stray.loc[10:14, "latency"] = "arp", -5
    assert reduced(stray, tmp_path)["count"].sum() == len(ROWS) - 15
    with pytest.raises(HopcastError, match="60000 of 60000 rows have no flow"):
        reduced(ROWS.assign(dstport="80"), tmp_path)
    with pytest.raises(HopcastError, match=r"not an HVNet packet file.*prets"):
        reduced(ROWS.drop(columns="prets"), tmp_path)


@pytest.fixture
def archive(tmp_path):
    folder = tmp_path / "mirror" / "hvnet"
    repeat_path(folder, 7, 1).write_text("id,latency,prets,postts,srcport,dstport\n")
    ROWS.to_csv(repeat_path(folder, 7, 2))
    ROWS[:100].to_csv(repeat_path(folder, 7, 3))
    repeat_path(folder, 33, 1).touch()
    return folder


@needs_rsync
def test_a_download_skips_failed_repeats_resumes_and_is_never_repeated(archive, tmp_path):
    original, out = repeat_path(archive, 7, 2), tmp_path / "out"
    content = original.read_bytes()
    (out / "nw-7").mkdir(parents=True)
    (out / "nw-7" / original.name).write_bytes(content[: len(content) * 3 // 4])
    with rsync_daemon(archive, tmp_path) as address:
        settings = Data(hvnet_archive=address, attempts=1)
        for network in ("nw-7", "nw-33"):
            fetch_and_reduce(network, settings, out / f"{network}.parquet")
    fetch_and_reduce("nw-7", settings, out / "nw-7.parquet")
    ((sent, name),) = re.findall(r"SENT (\d+) (.*)", (tmp_path / "rsync.log").read_text())
    assert name.endswith(original.name) and int(sent) == pytest.approx(len(content) / 4, rel=0.05)
    assert HISTOGRAMS.read(out / "nw-7.parquet")["count"].sum() == len(ROWS)
    assert HISTOGRAMS.read(out / "nw-33.parquet").empty
    assert sorted(path.name for path in out.iterdir()) == ["nw-33.parquet", "nw-7.parquet"]
    with pytest.raises(HopcastError, match=r"cannot download the raw HVNet data.*HOPCAST_MIRROR"):
        fetch_and_reduce("nw-8", settings, out / "nw-8.parquet")


@needs_rsync
def test_a_mirror_serves_the_same_and_a_gap_in_it_is_an_error(archive, tmp_path):
    settings = Data(mirror=str(archive.parent), keep_raw=True)
    fetch_and_reduce("nw-7", settings, tmp_path / "nw-7.parquet")
    assert HISTOGRAMS.read(tmp_path / "nw-7.parquet")["count"].sum() == len(ROWS)
    assert [path.name for path in (tmp_path / "nw-7").iterdir()] == [repeat_path(archive, 7, 2).name]
    with pytest.raises(HopcastError, match="cannot download"):
        fetch_and_reduce("nw-8", settings, tmp_path / "nw-8.parquet")
    assert not (tmp_path / "nw-8.parquet").exists()
