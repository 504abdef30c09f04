"""What networks use and hopcast does not model, under the words that a user would type for it."""

import re
from functools import lru_cache

REPLICATION = "frame replication (802.1CB) is not modelled: give each copy as a flow of its own"
_REASONS = {
    r"pfc|pause|lossless|flow-?control": (
        "PFC (priority flow control) is not modelled: no port pauses its neighbour, and a full buffer drops. "
        "Leave it out to ask about the same network with loss"
    ),
    r"rdma|roce(v\d)?|dcqcn|hpcc|infiniband": (
        "RDMA (RoCE, DCQCN, HPCC) is not modelled, nor the PFC that it relies on. "
        "The nearest is congestion_control: dctcp with ecn on the links, whose times can differ widely"
    ),
    r"(tcp)?bbr(v?\d)?": (
        "BBR is not modelled. congestion_control takes cubic, reno or dctcp, whose queues are unlike BBR's"
    ),
    r"pre-?empt(ion|[ai]ble)?|(802-?1)?qbu": (
        "frame preemption (802.1Qbu) is not modelled: a frame that has started is sent to its end. "
        "Leave it out to ask about the same network without it"
    ),
    r"frer|802-?1cb": REPLICATION,
    r"psfp|(802-?1)?qci": "per-stream policing (802.1Qci) is not modelled: give the flow a shaper",
    r"ats|(802-?1)?qcr": "asynchronous shaping (802.1Qcr) is not modelled. The nearest is idle_slopes",
    r"cut-?through": "cut-through switching is not modelled: every node stores a frame and then forwards it",
}


@lru_cache(maxsize=1024)
def why_not_modelled(text: str) -> str | None:
    """`text` is a key or a word, such as `pfc_enabled` or `RoCEv2`."""
    words = re.sub(r"[\W_]+", "-", text.lower())
    return next((why for names, why in _REASONS.items() if re.search(rf"\b({names})\b", words)), None)


def check_modelled(text: object) -> None:
    if reason := why_not_modelled(str(text)):
        raise ValueError(reason)
