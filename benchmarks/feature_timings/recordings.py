"""Random captures, traces and logs of `ping`."""

import struct
from collections.abc import Iterator
from random import Random

# Ethernet, IPv4 and UDP.
_HEADERS = struct.Struct("!14sBxHH2xBB2x8s4H")
_ETHERNET = bytes.fromhex("00005e005302 00005e005301 0800")
_ADDRESSES = bytes([192, 0, 2, 1, 192, 0, 2, 2])


def _packets(count: int, seed: int) -> Iterator[tuple[int, int]]:
    """Yield the time in microseconds and the payload in bytes of about 2,000 packets a second."""
    rng = Random(seed)
    time_us = 0
    for _ in range(count):
        time_us += rng.randrange(1, 1000)
        yield time_us, rng.randrange(100, 1400)


def capture(packets: int, seed: int) -> bytes:
    """Return a pcap file with the headers of one UDP conversation."""
    parts = [struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, _HEADERS.size, 1)]
    for number, (time_us, size) in enumerate(_packets(packets, seed)):
        parts.append(struct.pack("<4I", *divmod(time_us, 10**6), _HEADERS.size, _HEADERS.size + size))
        ip = 0x45, 28 + size, number % 2**16, 64, 17, _ADDRESSES
        parts.append(_HEADERS.pack(_ETHERNET, *ip, 40000, 5004, 8 + size, 0))
    return b"".join(parts)


def trace(packets: int, seed: int) -> str:
    rows = (f"{time_us / 1e6:.6f},{size}\n" for time_us, size in _packets(packets, seed))
    return "time (s),size (B)\n" + "".join(rows)


def ping_log(rng: Random) -> str:
    least_ms = rng.uniform(5, 20)
    replies = (
        f"64 bytes from 192.0.2.10: icmp_seq={number} ttl=60 time={least_ms + rng.expovariate(2):.2f} ms\n"
        for number in range(1, 301)
    )
    return "PING 192.0.2.10 (192.0.2.10) 56(84) bytes of data.\n" + "".join(replies)
