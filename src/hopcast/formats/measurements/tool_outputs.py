"""What ping, fping, irtt and sockperf print. All of them measure round trips."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hopcast.base.csv_input import read_text
from hopcast.base.errors import HopcastError
from hopcast.tables.statistics import QUANTILES

# ping's and fping's, unless they are told another.
USUAL_PAYLOAD_BYTES = 56
_HEAD_BYTES = 4096
_NUMBER = r"\d+(?:\.\d+)?"
_FPING_LIST = re.compile(rf"^\s*(\S+) +: ((?:(?:{_NUMBER}|-) +)*(?:{_NUMBER}|-))\s*$", re.MULTILINE)
_FPING_PACKET = re.compile(
    rf"^(?:\[[\d.]+\] )?(\S+) +: \[(\d+)\], (?:\d+ bytes, ({_NUMBER}) ms|timed out)", re.MULTILINE
)
_FPING_SUMMARY = re.compile(
    rf"^\s*(\S+) +: xmt/rcv/%loss = (\d+)/(\d+)/\d+%(?:, min/avg/max = ({_NUMBER})/({_NUMBER})/({_NUMBER}))?",
    re.MULTILINE,
)
_SIGNS = {
    "ping": re.compile(r"^\s*(?:PING6? ?\S|Pinging \S)", re.MULTILINE),
    "irtt": re.compile(r'"irtt"\s*:'),
    "sockperf": re.compile(r"^\s*sockperf: ", re.MULTILINE),
    "fping": re.compile(r"^\s*(?:\[[\d.]+\] )?\S+ +: (?:[\d.,]+\s|-\s|\[\d+\], |xmt/rcv)", re.MULTILINE),
}


@dataclass(frozen=True)
class Series:
    """The round trips to one host."""

    host: str | None
    payload_bytes: int
    statistics: dict[str, float]
    note: str | None = None


def tool_of(path: Path) -> str | None:
    """The tool that wrote a file, if it is one of these. A file that is not UTF-8 is refused on reading."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).decode("ascii", errors="ignore").replace("\0", "")
    return next((tool for tool, sign in _SIGNS.items() if sign.search(head)), None)


def read_tool_output(path: Path, tool: str) -> list[Series]:
    try:
        found = _READERS[tool](read_text(path))
    except (ValueError, LookupError, TypeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise HopcastError(f"{path} cannot be read as the output of {tool}: {cause}") from None
    if not found:
        raise HopcastError(f"{path} holds no round trip of {tool}")
    return found


def _counts(arrived: int, sent: int) -> dict[str, float]:
    if not 0 <= arrived <= sent or not sent:
        raise ValueError(f"{arrived} of {sent} packets came back")
    return {"packets": arrived, "loss": 1 - arrived / sent}


def _of_packets(times_s: Sequence[float], sent: int) -> dict[str, float]:
    statistics = _counts(len(times_s), sent)
    if not times_s:
        return statistics
    if min(times_s) < 0:
        raise ValueError("a round trip took less than no time")
    levels = {"min_s": 0.0, **QUANTILES, "max_s": 1.0}
    quantiles_s = dict(zip(levels, np.quantile(times_s, list(levels.values())).tolist(), strict=True))
    return (
        statistics | quantiles_s | {"mean_s": float(np.mean(times_s)), "variance_s2": float(np.var(times_s))}
    )


def _with_points(text: str) -> str:
    """In some languages the tools print a decimal comma."""
    return re.sub(r"(?<=\d),(?=\d)", ".", text)


def _ping(text: str) -> list[Series]:
    if re.search(r"^\s*Pinging ", text, re.MULTILINE):
        raise ValueError("Windows' ping counts whole milliseconds and is not read. Use irtt, or ping in WSL")
    runs = re.split(r"(?m)^(?=\s*PING6? ?\S)", _with_points(text))
    return [_one_ping(run.strip()) for run in runs if run.strip().startswith("PING")]


def _one_ping(text: str) -> Series:
    import jc  # slow to load

    parsed = jc.parse("ping", "\n".join(line.strip() for line in text.splitlines()), quiet=True)
    assert isinstance(parsed, dict)
    responses = [each for each in parsed.get("responses", []) if not each.get("duplicate")]
    times_s = [each["time_ms"] / 1e3 for each in responses if each["type"] == "reply" and "time_ms" in each]
    # Without its last lines, only gaps in the numbers show what was lost. They start again after 65,535.
    numbers = [each["icmp_seq"] for each in responses if each.get("icmp_seq") is not None]
    steps = (np.diff(numbers) + 2**15) % 2**16 - 2**15
    counted = int(np.cumsum([0, *steps]).max()) + max(numbers[0], 1) if numbers else 0
    sent = parsed.get("packets_transmitted", max(counted, len(times_s)))
    arrived = parsed.get("packets_received", len(times_s))
    if len(times_s) >= arrived:
        statistics = _of_packets(times_s, sent)
    else:  # -q prints no packets, and a cut file only some
        names = {"min_s": "min", "mean_s": "avg", "max_s": "max"}
        statistics = _counts(arrived, sent) | {
            key: parsed[f"round_trip_ms_{name}"] / 1e3 for key, name in names.items()
        }
        if parsed.get("round_trip_ms_stddev") is not None:
            statistics["variance_s2"] = (parsed["round_trip_ms_stddev"] / 1e3) ** 2
    host = re.match(r"PING6? ?([^\s(]*)", text)
    return Series(host and host[1], parsed.get("data_bytes") or USUAL_PAYLOAD_BYTES, statistics)


def _fping(text: str) -> list[Series]:
    """-C lists each host's times. -c prints each packet, and a summary that is all that -q leaves."""
    text = _with_points(text)
    found = []
    if lists := _FPING_LIST.findall(text):
        for host, listed in lists:
            times_s = [float(time) / 1e3 for time in listed.split() if time != "-"]
            found.append(Series(host, USUAL_PAYLOAD_BYTES, _of_packets(times_s, len(listed.split()))))
        return found
    packets: dict[str, list[tuple[int, str]]] = {}
    for host, number, time in _FPING_PACKET.findall(text):
        packets.setdefault(host, []).append((int(number), time))
    summaries = {host: rest for host, *rest in _FPING_SUMMARY.findall(text)}
    for host in {**packets, **summaries}:
        if host in packets:
            times_s = [float(time) / 1e3 for _, time in packets[host] if time]
            sent = int(summaries[host][0]) if host in summaries else max(packets[host])[0] + 1
            statistics = _of_packets(times_s, sent)
        else:
            sent_text, arrived, *times = summaries[host]
            named = zip(("min_s", "mean_s", "max_s"), times, strict=True)
            statistics = _counts(int(arrived), int(sent_text)) | {
                key: float(ms) / 1e3 for key, ms in named if ms
            }
        found.append(Series(host, USUAL_PAYLOAD_BYTES, statistics))
    return found


def _irtt(text: str) -> list[Series]:
    report = json.loads(text)
    trips = report["round_trips"]
    times_s = [trip["delay"]["rtt"] / 1e9 for trip in trips if str(trip["lost"]).lower() == "false"]
    host = report["config"].get("supplied", report["config"])["remote_address"].partition(":")[0]
    note = "its one-way delays are not used, since they are only as good as the two clocks"
    return [Series(host, int(report["config"]["params"]["length"]), _of_packets(times_s, len(trips)), note)]


def _sockperf(text: str) -> list[Series]:
    """Its latency is half the round trip, unless it ran with --full-rtt."""
    size = re.search(r"--msg-size=(\d+)", text)
    payload_bytes = int(size[1]) if size else 14
    if len(re.findall(r"# dropped messages", text)) > 1:
        raise ValueError("it holds several runs or servers. Give each a file of its own")
    dropped = re.search(r"# dropped messages = (\d+)", text)
    lost = int(dropped[1]) if dropped else 0
    observed = re.search(r"Total (\d+) observations", text)
    rows = re.findall(rf"(?m)^\s*\d+, ({_NUMBER}), ({_NUMBER}), {_NUMBER}\s*$", text)
    if rows and (not observed or len(rows) >= int(observed[1])):
        times_s = [float(received) - float(sent) for sent, received in rows]
        return [Series(None, payload_bytes, _of_packets(times_s, len(rows) + lost))]
    average = re.search(rf"avg-(lat\w*|rtt)= *({_NUMBER}) \(std-dev=({_NUMBER})", text)
    if not (average and observed):
        return []
    unit_s = 1e-6 if average[1] == "rtt" else 2e-6
    listed = {
        float(level): float(time)
        for level, time in re.findall(rf"percentile ({_NUMBER}) = +({_NUMBER})", text)
    }
    times = {
        name: listed[round(100 * level, 3)]
        for name, level in QUANTILES.items()
        if round(100 * level, 3) in listed
    }
    times |= {
        f"{end.lower()}_s": float(t)
        for end, t in re.findall(rf"<(MIN|MAX)> observation = +({_NUMBER})", text)
    }
    statistics = {name: unit_s * time for name, time in (times | {"mean_s": float(average[2])}).items()}
    statistics["variance_s2"] = (unit_s * float(average[3])) ** 2
    return [Series(None, payload_bytes, statistics | _counts(int(observed[1]), int(observed[1]) + lost))]


_READERS: dict[str, Callable[[str], list[Series]]] = {
    "ping": _ping,
    "fping": _fping,
    "irtt": _irtt,
    "sockperf": _sockperf,
}
