import pytest

from hopcast.base.units import number, packets, rate_bps, size_bits, time_s


@pytest.mark.parametrize(
    ("parse", "value", "spellings"),
    [
        (
            rate_bps,
            1e8,
            "100 Mbit/s|100Mbps|100 Mb/s|100 mbps|0.1 Gbit/s|0,1 GBit/s|1e8 bit/s|100\u00a0Mbit / s",
        ),
        (rate_bps, 8e8, "100 MB/s|100 MBps|100 Mbyte/s|100 megabytes/s|100_000 kB/s|100,000,000 B/s"),
        (size_bits, 12000, "1500 B|1.5 kB|1.5KB|12 kbit|1500 bytes|1,500.0 B"),
        (rate_bps, 1_200_500, "1 200,5 kbps|1'200.5 kbps|1.200,5 kbps|1.200.500 bps|1\u202f200\u202f500 bps"),
        (size_bits, 8192, "1 KiB"),
        (time_s, 5e-5, "50 us|50µs|50 \u03bcs|0.05 ms|0,05 ms|50000 ns|5e-5 s"),
        (packets, 64, "64 packets|64pkts|64 Packets"),
        (number, 0.001, "0.1%|0.001|1e-3|0,1 %"),
    ],
)
def test_spellings(parse, value, spellings):
    assert {parse(text) for text in spellings.split("|")} == {value}


@pytest.mark.parametrize(
    ("parse", "text", "message"),
    [
        (rate_bps, "100", "needs a unit"),
        (rate_bps, "100 Mbit", "not a rate"),
        (rate_bps, "100 MBPS", "bits or bytes"),
        (rate_bps, "100 mb/s", "bits or bytes"),
        (rate_bps, "1,000 Mbit/s", "comma"),
        (rate_bps, "1.00,5 Mbit/s", "not a rate"),
        (rate_bps, "nan bit/s", "not a value"),
        (size_bits, "1500 b", "bits or bytes"),
        (size_bits, "64 kb", "write kbit or kB"),
        (time_s, "5 m", "not a time"),
        (packets, "1.5 packets", "whole number"),
    ],
)
def test_what_is_unclear_is_refused(parse, text, message):
    with pytest.raises(ValueError, match=message):
        parse(text)
