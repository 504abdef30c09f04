"""CDF files and lists of transfers."""

import pytest

from hopcast.base.errors import HopcastError
from hopcast.formats.transfers import list_file
from hopcast.formats.transfers.cdf_file import read_cdf
from hopcast.formats.transfers.list_file import read_transfer_list


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (tmp_path / "file").write_bytes(text.encode())
        return tmp_path / "file"

    return saved


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("0 0\n2000 50\n10000 100\n", None),
        ("0\t0\r\n2000\t0.5\r\n\r\n1e+04\t1.0\r\n", None),
        ("\ufeffsize,cdf\n0,0\n2000, 0.5\n10000,0.99999999\n", None),
        ("# mean 3.5 kB\n0 0\n2000 50  # the median\n10000 100\n# end", None),
        ("Size (kB);Share\n0;0\n2,0;0,5\n10;1\n;\n", None),
        ('"cdf","size_bytes"\n"0","0"\n"0.5","2000"\n"1","10000"\n', None),
        ("bytes,cdf,note\n0,0,\n2000,0.5,about 2 segments\n10000,1,end\n", None),
        ("size (kilobytes),cdf\n0,0\n2,0.5\n10,1\n", None),
        ("size (kbit),cdf\n0,0\n16,0.5\n80,1\n", None),
        ("size (byte),cdf\n0,0\n2000,0.5\n10000,1\n", None),
        ("Size (K B),cdf\n0,0\n2,0.5\n10,1\n", None),
        ("# size (from a paper), in MB/s of gigabit links\n0 0\n2000 0.5\n10000 1\n", None),
        ("FlowSizeKB,cdf\n0,0\n2,0.5\n10,1\n", None),
        ("0\t0\n2000\t0,5\n10000\t1\n", None),
        ("0 B 0%\n2 kB 50%\n10 kB 100%\n", None),
        ("0 1 0\n2 1 0.5\n10 1 1\n", "1000 B"),
        ("0 1 0\n2 1 0.5\n10 1 1\n", "packets"),
        ("packets,cdf\n0,0\n2,0.5\n10,1\n", None),
        ("3500\n0 0\n2000 0.5\n10000 1\n", None),
    ],
)
def test_each_form_of_a_cdf_file_gives_the_same_sizes(saved, text, unit):
    sizes = read_cdf(saved(text), unit, segment_bits=8000)
    assert sizes.mean_bits == pytest.approx(8 * 3500)
    assert sizes.share_up_to(8 * 1000) == pytest.approx(0.25)


def test_the_first_share_has_the_first_size(saved):
    sizes = read_cdf(saved("2000 0.5\n10000 1\n"))
    assert (sizes.share_up_to(8 * 1999), sizes.mean_bits) == (0, 8 * 4000)


def test_homas_mean_says_that_only_the_listed_sizes_are_drawn(saved):
    sizes = read_cdf(saved("6000.0\n2000 0.5\n10000 1\n"))
    assert (sizes.share_up_to(8 * 9999), sizes.mean_bits) == (0.5, 8 * 6000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lines of a size and its cumulative share"),
        ("600 1 0\n6000 1 1\n", "three columns.*unit: packets"),
        ("6 0.15\n53 0.53\n20000 1\n", "may count packets.*unit: B"),
        ("# packets, not bytes\n600 0.5\n6000 1\n", "both packets and bytes"),
        ("size (kb),cdf\n600,0.5\n6000,1\n", "bits or bytes"),
        ('bytes,cdf\n"1,500",0.5\n"20,000",1\n', "could mark thousands"),
        ("bytes,cdf,weight\n1000,0.5,1\n2000,1,1\n", "never rises"),
        ("1000 0.2\n2000 0.47\n", "ends at 0.47"),
        ("0.5 1000\n1 2000\n", "the other way round"),
        ("1000 0.7\n2000 0.3\n", "line 2: the share falls"),
        ("2000 0.5\n1000 1\n", "line 2: the sizes must rise"),
        ("1000 0.5\n2000\n", "line 2: each line needs"),
        ("1000 0.5\nmany 1\n", "line 2: 'many'"),
        ("size (K),cdf\n600,0.5\n6000,1\n", "sizes in 'K'.*unit: B"),
        ("bytes,cdf\nabout 600,0.2\n1000,0.5\n6000,1\n", "line 2: 'about 600'"),
        ("bytes,cdf\n600,0.2\n#REF!,0.5\n6000,1\n", "line 3: '#REF!'"),
        ("777\n1000 0.5\n2000 1\n", "not the mean"),
        ("1000 0.5\n2e11 1\n", "100 GB"),
        ("time_s,size_B\n0,500\n1,1\n", "under file"),
    ],
)
def test_an_unclear_cdf_file_is_refused_with_the_cause(saved, text, message):
    with pytest.raises(ValueError, match=message):
        read_cdf(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "time,size\n1 ms,2 kB\n20 us,100 B\n",
        "Start (ms);Bytes;Comment\n0,02;100;first\n1;2000;\n",
        "flow,start_s,size_bytes,completion_s,slowdown,sender,receiver\n"
        "f,0.001,2000,inf,inf,a,b\nf,2e-05,100,1e-05,1.0,a,b\n",
    ],
)
def test_a_list_is_sorted_and_keeps_its_times(saved, text):
    listed = read_transfer_list(saved(text))
    assert (listed.times_s.tolist(), listed.bits.tolist()) == ([2e-5, 1e-3], [800, 16000])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 0\n1000 1\n", "A CDF file goes under sizes"),
        ("time_s,size_B\n", "no row"),
        ("time,size\n0,100\n", "line 2: .*needs a unit"),
        ("time_s,size_B\n0,0\n", "line 2: .*from 1 B to 100 GB"),
        ("time_s,size_GB\n0,101\n", "line 2: .*from 1 B to 100 GB"),
        ("time_s,size_B\n1700000000,100\n", "subtract the first"),
        ("time_s,size_B\n-1,100\n", "between 0 s and 24 h"),
        ("time_s,size_B,dst\n0,1,b\n1,1,c\n", "line 3: the column dst has both 'b' and 'c'"),
        ("flow,time_s,size_B\nf,0,1\ng,1,1\n", "line 3: the column flow has both"),
        ("time_s,size_B,deadline\n0,1,2\n", "unknown column 'deadline'"),
        ("time_s,size_B\n0,1\n0,1\n0,1\n", "over 2 transfers"),
    ],
)
def test_an_unfit_list_is_refused_with_the_cause(saved, monkeypatch, text, message):
    monkeypatch.setattr(list_file, "MAX_ROWS", 2)
    with pytest.raises((ValueError, HopcastError), match=message):
        read_transfer_list(saved(text))
