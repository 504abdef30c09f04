"""Captures and CSV files as traces."""

import gzip
import re
import struct

import numpy as np
import pytest
from captures import ETHERNET, PAYLOADS, camera, cooked, cooked_2, datagram, pcap, pcapng, segment, tagged
from hypothesis import given
from hypothesis import strategies as st

from hopcast.base.errors import HopcastError
from hopcast.formats.traces import capture_records, trace_file
from hopcast.formats.traces.trace_file import read_trace


@pytest.fixture
def read(tmp_path):
    def call(content, capture_filter=None, framing="udp-ethernet", vlan_tags=0, name="trace"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_trace(tmp_path / name, capture_filter, framing, vlan_tags)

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
        gzip.compress(pcap(camera())),
        gzip.compress(pcapng(camera())),
        pcap(camera(lambda typed: ETHERNET + typed + bytes(4)), link_type=1 | 1 << 26 | 2 << 28),
        "time (us),size (B)\n0,1400\n12,1400\n24,300\n40000,1000\n",
        "\ufeffA camera\r\nSize_bytes;Time_ms\r\n1400;0\r\n1400;0,012\r\n300;0,024\r\n1000;40\r\n;\r\n",
        "time,size\n0 s,1400 B\n12 us,1400 B\n24 us,2400 bit\n40 ms,1 kB\n",
        "seq\ttime_s\tlength_bytes\n1\t1790000000.000000\t1400\n2\t1790000000.000012\t1400\n"
        "3\t1790000000.000024\t300\n4\t1790000000.04\t1000\n",
    ],
    ids=range(17),
)
def test_each_form_gives_the_same_recording(read, content):
    recording = read(content)
    assert (
        recording.gaps_s[:3].tolist() == [12e-6, 12e-6, 39_976e-6]
        and (recording.bits / 8).tolist() == PAYLOADS
    )
    assert recording.gaps_s[3] == pytest.approx(0.04, rel=0.002), "it starts again after a frame's time"


@pytest.mark.parametrize("chunk_bytes", [30, 100, 1500])
@pytest.mark.parametrize("write", [pcap, pcapng])
def test_a_capture_is_read_alike_in_parts_of_any_size(read, monkeypatch, write, chunk_bytes):
    monkeypatch.setattr(capture_records, "CHUNK_BYTES", chunk_bytes)
    recording = read(write(camera()) + bytes(2000))
    assert recording.gaps_s[:3].tolist() == [12e-6, 12e-6, 39_976e-6]
    assert (recording.bits / 8).tolist() == PAYLOADS and "the end is cut off" in recording.notes[0]
    with pytest.raises(ValueError, match="damaged after 4 packets"):
        read(write(camera()) + bytes(2000) + b"\1")


def _labelled(typed):
    return bytes.fromhex("8847 00010040 00020140") + typed[2:]


def _extended(typed):
    """Return an IPv6 packet with hop-by-hop options and an authentication header."""
    extensions = bytes([51, 0, 1, 4, 0, 0, 0, 0]) + bytes([typed[8], 1]) + bytes(10)
    length = int.from_bytes(typed[6:8]) + len(extensions)
    return typed[:6] + struct.pack("!HB", length, 0) + typed[9:42] + extensions + typed[42:]


@pytest.mark.parametrize(
    ("wrap", "ends"),
    [(_labelled, ("10.0.0.7", "10.0.0.9")), (_labelled, ("::7", "::9")), (_extended, ("::7", "::9"))],
)
def test_ports_are_found_below_labels_and_extension_headers(read, wrap, ends):
    frames = [ETHERNET + wrap(datagram(100, *ends, ports=(4000, port))) for port in (5004, 53, 5004)]
    recording = read(pcap(enumerate(frames), tick_ns=1), f"udp and src {ends[0]} and dst port 5004", "none")
    assert (recording.bits / 8).tolist() == [len(frames[0])] * 2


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


def fragments(port, number=7):
    """The two of one datagram. The second one's size tells the port."""
    first = datagram(1472, ports=(4000, port), id=number, mf=1)
    return [ETHERNET + first, ETHERNET + datagram(port // 10, ports=(1, 1), id=number, offset=185)]


@pytest.mark.parametrize("chunk_bytes", [100, 10**6])
@pytest.mark.parametrize("step", [1, -1], ids=["in order", "the last one first"])
def test_fragments_find_their_datagram_in_any_order(read, monkeypatch, step, chunk_bytes):
    monkeypatch.setattr(capture_records, "CHUNK_BYTES", chunk_bytes)
    packets = [
        (5 * 10**9 * turn + 1000 * place, frame)
        for turn, port in enumerate([5004, 6000, 5004])
        for place, frame in enumerate(fragments(port)[::step])
    ]
    assert (read(pcap(packets), "port 5004").bits / 8).tolist() == [1472, 500][::step] * 2
    assert (read(pcap(packets), "port 6000").bits / 8).tolist() == [1472, 600][::step]
    with pytest.raises(ValueError, match=r"2 conversations.*\n.*5004  \(4 packets\)\n.*6000  \(2 packets\)"):
        read(pcap(packets))


def test_a_capture_without_the_later_fragments_is_refused(read):
    firsts = [(1000 * number, fragments(5004, number)[0]) for number in range(3)]
    with pytest.raises(ValueError, match="only the first fragment of 3 datagrams"):
        read(pcap(firsts))
    assert len(read(pcap([*firsts, (9000, fragments(5004, 2)[1])])).bits) == 4, "the others were lost"


def with_number(content, position, number):
    return content[:position] + struct.pack("<I", number) + content[position + 4 :]


# Where the second packet starts, in a pcap file that keeps 60 B of each and in a pcapng file.
SECOND = 24 + 16 + 60
SECOND_BLOCK = len(pcapng(camera()[:1]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_number(pcap(camera(), kept=60), SECOND + 8, 5000), "damaged after 1 packets"),
        (with_number(pcap(camera(), kept=60), SECOND + 8, 1000), "damaged after 1 packets"),
        (with_number(pcap(camera(), kept=60), SECOND + 12, 50), "damaged after 1 packets"),
        (with_number(pcap(camera(), kept=60), SECOND + 4, 12_000_000), "damaged after 1 packets"),
        (with_number(pcapng(camera()), SECOND_BLOCK + 4, 50_000), "damaged after 1 packets"),
        (with_number(pcapng(camera()), SECOND_BLOCK + 24, 50), "damaged after 1 packets"),
        (with_number(pcap(camera(), kept=60), SECOND, 1_790_000_064), "times go back by 64 s"),
    ],
    ids=["kept", "snap length", "wire", "microseconds", "block", "wire in a block", "seconds"],
)
def test_a_wrong_length_or_time_is_no_cut_and_no_traffic(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_each_interface_may_be_saved_late(read):
    frames = [ETHERNET + datagram(100 + number) for number in range(4)]
    content = pcapng(zip([5 * 10**9, 0, 6 * 10**9, 10**9], frames, strict=True))
    assert (read(content).bits / 8).tolist() == [101, 103, 100, 102]


@pytest.mark.parametrize(
    ("content", "capture_filter", "message"),
    [
        (MIXED, "port 5004", "both directions"),
        (MIXED, "tcp", "matches none"),
        (MIXED, "port 1 or port 2", "is not like"),
        (MIXED, "src", "is not like"),
        (pcap(camera())[:50], None, "ends before its first whole packet"),
        (pcapng(camera())[:-4] + bytes(4), None, "damaged after 3 packets"),
        (pcap(camera()[:1]), None, "two different times"),
        (pcap([]), None, "two different times"),
        (pcap(camera(), link_type=127), None, "link type 127"),
        (pcap([(0, ETHERNET + datagram(30_000))]), None, "offloading"),
        (b"\x1f\x8b\x08", None, "compressed"),
        ("time,size\n0,100\n1,100\n", None, r"line 2: .*needs a unit.*time \(s\)"),
        ("time_s,size_B\n0,100\n1,-3\n", None, "line 3: -3 B is not a whole number"),
        ("time_s;size_B\n0;1.400\n1;100\n", None, "could mark thousands"),
        ("time_s,size_B\n0,5,100\n1,100\n", None, "other columns"),
        ("time_s,size_B\n0,100\n1e9,100\n", None, "over 24 h"),
        ("time_s,size_B\n0,100\n1,100\n", "udp", "needs a capture"),
        ("time_s,size_B,flow\n0,100,a\n1,100,b\n", None, "unknown column 'flow'"),
        ("0.000\t642\n0.004\t642\n", None, "no header line .* -E header=y"),
        (b"4\xcd\xb2\xa1", None, "save it as CSV UTF-8$"),
    ],
    ids=range(20),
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


@pytest.mark.parametrize("address", ["10.0.0.", "2001:db8::"])
@pytest.mark.parametrize("vlans", [(5,), (100, 5)])
@pytest.mark.parametrize(("link_type", "wrap"), [(1, ETHERNET.__add__), (113, cooked), (276, cooked_2)])
def test_tags_are_read_and_count_once_with_those_of_the_link(read, link_type, wrap, vlans, address):
    frame = wrap(tagged(datagram(100, address + "7", address + "9"), *vlans))
    content = pcap([(0, frame), (1000, frame)], link_type=link_type)
    untagged_bytes = 120 if ":" in address else 100
    for link_tags in range(3):
        beyond_link = max(len(vlans) - link_tags, 0)
        bits = read(content, "udp and dst port 5004", vlan_tags=link_tags).bits
        assert (bits / 8).tolist() == [untagged_bytes + 4 * beyond_link] * 2


@pytest.mark.parametrize(
    "content",
    [
        pcap(camera())[:-5],
        pcap(camera())[: -1042 - 7],
        pcap(camera()[:3]) + bytes(100),
        pcapng(camera())[:-5],
        pcapng(camera()[:3]) + struct.pack("<I", 6),
        gzip.compress(pcapng(camera()), compresslevel=0)[:-500],
    ],
    ids=["in a packet", "in its header", "zeros", "pcapng", "in a block's header", "gzip"],
)
def test_a_capture_that_is_cut_off_gives_its_whole_packets_and_a_note(read, content):
    recording = read(content)
    assert recording == read(pcap(camera()[:3])) and not read(pcap(camera()[:3])).notes
    assert recording.notes == (
        "In the trace trace, the end is cut off. The 3 whole packets before the cut are read.",
    )


def test_what_cannot_be_read_beside_the_chosen_packets_is_named(read):
    content = pcapng([*camera(), *camera()]).replace(
        b"\1\0\0\0" + bytes(4) + b"\x09", b"\xdc" + bytes(7) + b"\x09"
    )
    assert "4 packets of link type 220 are left out" in read(content).notes[0]
    assert "1 frames cannot be read" in read(pcap([*camera(), (5, bytes(9))]), "udp").notes[0]


WIRESHARK = '"No.","Time","Source","Destination","Protocol","Length","Info"\n'


def exported(
    times, header=WIRESHARK, row='"{number}","{time}","10.0.0.7","10.0.0.9","UDP","{length}","a, ""b"""\n'
):
    rows = enumerate(zip(times, PAYLOADS, strict=True), 1)
    return header + "".join(
        row.format(number=number, time=time, length=42 + size) for number, (time, size) in rows
    )


FRACTIONS = ["000000", "000012", "000024", "040000"]
RELATIVE = exported(f"0.{each}" for each in FRACTIONS)
GAPS = ["0.000000", "0.000012", "0.000012", "0.039976"]


@pytest.mark.parametrize(
    "content",
    [
        *(
            exported(form.format(each) for each in FRACTIONS)
            for form in (
                *("0.{}", "0,{}", "1790150400.{}000", "08:00:00.{}", "2026-09-23 08:00:00,{}"),
                *("2026/266 08:00:00.{}", "2026-09-23 08:00:00.{}Z", "1h 2m  3.{}s"),
            )
        ),
        exported(["23:59:59.999988", "00:00:00.000000", "00:00:00.000012", "00:00:00.039988"]),
        exported(["0", "1.2E-05", "2,4E-05", "0.04"]).replace('"1442"', "1442.0"),
        WIRESHARK + "".join(RELATIVE.splitlines(keepends=True)[:0:-1]),
        exported(
            FRACTIONS, "frame.len\tframe.time_epoch\tudp.srcport\n", "{length}\t1790150400.{time}\t4000\n"
        ),
        exported(FRACTIONS, "frame.time\tframe.len\n", "Sep  3, 2026 08:00:00.{time}000 UTC\t{length}\n"),
        exported(FRACTIONS, "frame.time,frame.len\n", "2026-09-03T08:00:00.{time}000+0200,{length}\n"),
        exported(GAPS, "frame.time_delta_displayed,frame.len\n", "{time},{length}\n"),
    ],
    ids=range(15),
)
def test_wiresharks_export_gives_the_recording_of_its_capture(read, content):
    assert read(content) == read(pcap(camera()))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (exported(["0.000000", "0.004000", "0.004000", "0.004000"]), "count from the previous packet"),
        (exported(["0.000000", "0.004000", "0.003900", "0.004100"]), "count from the previous packet"),
        (
            exported(["0.0", "*REF*", "0.1", "0.2"]),
            r"line 3: '\*REF\*' is not a time .* Give the capture itself",
        ),
        (exported(["0", "0", "1", "1"]), "whole seconds"),
        (RELATIVE.replace('"10.0.0.7","10.0.0.9"', '"10.0.0.9","10.0.0.7"', 1), "2 conversations"),
        (exported(GAPS, "frame.time_delta,frame.len\n", "{time},{length}\n"), "use frame.time_epoch"),
        (exported(GAPS, "frame.time_epoch,ip.len\n", "{time},{length}\n"), "-e frame.len"),
        (exported(FRACTIONS, "frame.time,frame.len\n", "Sep 3, 2026 08:00:00.{time},{length}\n"), "quote=d"),
    ],
    ids=range(8),
)
def test_an_unclear_export_is_refused_with_advice(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


JOINED = [(1000 * k, cooked_2(segment(4344, 4344 * (k // 2)), 2 + k % 2, 4 * (k % 2))) for k in range(4)]
UNDAMAGED = [
    *(MIXED, pcapng(camera()), pcap(camera(), kept=60), gzip.compress(MIXED, mtime=0)),
    *(pcap(JOINED, link_type=276, kept=72), RELATIVE.encode()),
]
# The start of each message of the readers. A Python error's text matches none.
OWN_WORDS = r"(it |its |a |line \d+: (it |'|\")|the filter )"


@given(st.sampled_from(UNDAMAGED), st.integers(0, 2**32 - 1))
def test_a_damaged_file_gives_a_recording_or_a_message(tmp_path_factory, content, seed):
    rng = np.random.default_rng(seed)
    damaged = bytearray(content)
    for position in rng.integers(4, min(len(content), 330), rng.integers(1, 7)):
        damaged[position] = rng.integers(128 if content.isascii() else 256)
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(damaged[: rng.integers(2 * len(content))])
    try:
        assert (read_trace(path, None if content.isascii() else "src 10.0.0.7", "none").bits > 0).all()
    except HopcastError as error:
        assert str(error).startswith(str(path))
    except ValueError as error:
        assert re.match(f"{re.escape(str(path))}: {OWN_WORDS}", str(error))
