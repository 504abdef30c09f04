"""Captures and CSV files as traces."""

import struct
from ipaddress import ip_address

import dpkt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopcast.base.errors import HopcastError
from hopcast.formats.traces import trace_file
from hopcast.formats.traces.trace_file import read_trace

START_NS = 1_790_000_000 * 10**9
TIMES_NS = [0, 12_000, 24_000, 40_000_000]
PAYLOADS = [1400, 1400, 300, 1000]
ETHERNET = bytes.fromhex("020000000002020000000001")


def datagram(payload=100, source="10.0.0.7", destination="10.0.0.9", ports=(4000, 5004), **fields):
    udp = bytes(dpkt.udp.UDP(sport=ports[0], dport=ports[1], ulen=8 + payload, data=bytes(payload)))
    ends = {"src": ip_address(source).packed, "dst": ip_address(destination).packed}
    if ":" in source:
        return b"\x86\xdd" + bytes(dpkt.ip6.IP6(nxt=17, plen=len(udp), data=udp, **ends))
    return b"\x08\x00" + bytes(dpkt.ip.IP(p=17, data=udp, **ends, **fields))


def camera(wrap=lambda typed: ETHERNET + typed):
    return [(time_ns, wrap(datagram(payload))) for time_ns, payload in zip(TIMES_NS, PAYLOADS, strict=True)]


def pcap(packets, order="<", tick_ns=1000, link_type=1, kept=65535):
    content = struct.pack(
        order + "IHH8xII", 0xA1B2C3D4 if tick_ns == 1000 else 0xA1B23C4D, 2, 4, kept, link_type
    )
    for time_ns, frame in packets:
        seconds, rest_ns = divmod(START_NS + time_ns, 10**9)
        content += (
            struct.pack(order + "4I", seconds, rest_ns // tick_ns, len(frame[:kept]), len(frame))
            + frame[:kept]
        )
    return content


def pcapng(packets, order="<"):
    """The packets take turns on two interfaces, of which the second counts nanoseconds."""

    def block(kind, body):
        body += bytes(-len(body) % 4)
        return (
            struct.pack(order + "II", kind, len(body) + 12) + body + struct.pack(order + "I", len(body) + 12)
        )

    content = block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1))
    content += block(1, struct.pack(order + "H2xI", 1, 0)) + block(4, bytes(4))
    content += block(1, struct.pack(order + "H2xIHHB3x", 1, 0, 9, 1, 9))
    for number, (time_ns, frame) in enumerate(packets):
        ticks = (START_NS + time_ns) // (1 if number % 2 else 1000)
        content += block(
            6, struct.pack(order + "5I", number % 2, *divmod(ticks, 2**32), len(frame), len(frame)) + frame
        )
    return content


@pytest.fixture
def read(tmp_path):
    def call(content, capture_filter=None, framing="udp-ethernet", name="trace"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_trace(tmp_path / name, capture_filter, framing)

    return call


@pytest.mark.parametrize(
    "content",
    [
        pcap(camera()),
        pcap(camera(), ">", 1),
        pcap(camera(), kept=42),
        pcap(camera()[::-1]),
        pcap(camera(lambda typed: bytes(14) + typed), link_type=113),
        pcap(camera(lambda typed: typed[:2] + bytes(18) + typed[2:]), link_type=276),
        pcap(camera(lambda typed: typed[2:]), link_type=101),
        pcap(camera(lambda typed: b"\2\0\0\0" + typed[2:]), link_type=0),
        pcapng(camera()),
        pcapng(camera(), ">"),
        "time (us),size (B)\n0,1400\n12,1400\n24,300\n40000,1000\n",
        "\ufeffA camera\r\nSize_bytes;Time_ms\r\n1400;0\r\n1400;0,012\r\n300;0,024\r\n1000;40\r\n;\r\n",
        "time,size\n0 s,1400 B\n12 us,1400 B\n24 us,2400 bit\n40 ms,1 kB\n",
        "seq\ttime_s\tlength_bytes\n1\t1790000000.000000\t1400\n2\t1790000000.000012\t1400\n"
        "3\t1790000000.000024\t300\n4\t1790000000.04\t1000\n",
    ],
    ids=range(14),
)
def test_each_form_gives_the_same_recording(read, content):
    recording = read(content)
    assert (
        recording.gaps_s[:3].tolist() == [12e-6, 12e-6, 39_976e-6]
        and (recording.bits / 8).tolist() == PAYLOADS
    )
    assert recording.gaps_s[3] == pytest.approx(0.04, rel=0.002), "it starts again after a frame's time"


@pytest.mark.parametrize(("framing", "size_bytes"), [("ip", 1428), ("ethernet", 1446), ("none", 1442)])
def test_a_captured_size_counts_what_the_links_framing_counts(read, framing, size_bytes):
    assert read(pcap(camera()), framing=framing).bits[0] == 8 * size_bytes


MIXED = pcap(
    [
        *camera(),
        *[(k, ETHERNET + datagram(50, "10.0.0.9", "10.0.0.7", (5004, 4000))) for k in (1000, 2000)],
        *[
            (k, ETHERNET + b"\x81\0\0\5" + datagram(60, "fe80::1", "fe80::2", (1, 2)))
            for k in (0, 1000, 2000)
        ],
        *[(k * 1000, ETHERNET + b"\x88\x92" + bytes(46)) for k in range(5)],
    ]
)


def test_several_conversations_are_listed_as_filters_that_work(read):
    with pytest.raises(ValueError, match=r"4 conversations.*Give the traffic a filter") as refusal:
        read(MIXED)
    listed = [line.strip().partition("  (") for line in str(refusal.value).splitlines()[1:]]
    assert (
        listed[1][0] == "udp and src host 10.0.0.7 and src port 4000 and dst host 10.0.0.9 and dst port 5004"
    )
    assert [(len(read(MIXED, text).bits), count) for text, _, count in listed] == [
        (n, f"{n} packets)") for n in (5, 4, 3, 2)
    ]


@pytest.mark.parametrize(
    "text", ["dst port 5004", "UDP  dst port 5004", "src 10.0.0.7", "port 5004 && dst host 10.0.0.9"]
)
def test_a_filter_picks_by_address_and_port(read, text):
    assert read(MIXED, text) == read(pcap(camera()))


def test_a_fragment_belongs_to_its_datagram(read):
    first = datagram(1472, id=7, mf=1)
    second = datagram(500, ports=(1, 1), id=7, offset=185)
    assert (
        read(pcap([(0, ETHERNET + first), (1000, ETHERNET + second)]), "port 5004").bits / 8
    ).tolist() == [1472, 500]


@pytest.mark.parametrize(
    ("content", "capture_filter", "message"),
    [
        (MIXED, "port 5004", "both directions"),
        (MIXED, "tcp", "matches none"),
        (MIXED, "port 1 or port 2", "is not like"),
        (MIXED, "src", "is not like"),
        (pcap(camera())[:-5], None, "cut off"),
        (pcapng(camera())[:-5], None, "cut off"),
        (pcap(camera()[:1]), None, "two different times"),
        (pcap([]), None, "two different times"),
        (pcap(camera(), link_type=127), None, "link type 127"),
        (pcap([(0, ETHERNET + datagram(30_000))]), None, "offloading"),
        (b"\x1f\x8b\x08", None, "compressed"),
        ("time,size\n0,100\n1,100\n", None, r"line 2: .*needs a unit.*time \(s\)"),
        ("time_s,size_B\n0,100\n1,-3\n", None, "line 3: '-3' is not a whole number"),
        ("time_s;size_B\n0;1.400\n1;100\n", None, "could mark thousands"),
        ("time_s,size_B\n0,5,100\n1,100\n", None, "other columns"),
        ("time_s,size_B\n0,100\n1e9,100\n", None, "over 24 h"),
        ("time_s,size_B\n0,100\n1,100\n", "udp", "needs a capture"),
        ("time_s,size_B,flow\n0,100,a\n1,100,b\n", None, "unknown column 'flow'"),
    ],
    ids=range(18),
)
def test_what_is_unclear_is_refused_with_its_cause(read, content, capture_filter, message):
    with pytest.raises((ValueError, HopcastError), match=message):
        read(content, capture_filter)


@pytest.mark.parametrize(
    "content", [pcap(camera()), "time_s,size_B\n0,1\n1,1\n2,1\n3,1\n"], ids=["pcap", "csv"]
)
def test_too_many_packets_are_refused(read, monkeypatch, content):
    monkeypatch.setattr(trace_file, "MAX_PACKETS", 4)
    assert len(read(content).bits) == 4
    monkeypatch.setattr(trace_file, "MAX_PACKETS", 3)
    with pytest.raises(ValueError, match="over 3 packets, which is the limit"):
        read(content)


@given(st.sampled_from([MIXED, pcapng(camera()), pcap(camera(), kept=60)]), st.integers(0, 2**32 - 1))
def test_a_damaged_capture_gives_a_recording_or_a_message(tmp_path_factory, content, seed):
    rng, damaged = np.random.default_rng(seed), bytearray(content)
    for position in rng.integers(4, min(len(content), 330), 6):
        damaged[position] = rng.integers(256)
    path = tmp_path_factory.getbasetemp() / "damaged.pcap"
    path.write_bytes(damaged)
    try:
        assert (read_trace(path, "src 10.0.0.7", "none").bits > 0).all()
    except ValueError as error:
        assert str(error).startswith(str(path))
