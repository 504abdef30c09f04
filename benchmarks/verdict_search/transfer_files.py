"""A flow of transfers as the network file has it, and the CDF or the list that goes beside that file."""

from itertools import accumulate
from pathlib import Path
from random import Random
from typing import Any

from verdict_search.drafts import Draft, FlowDraft, TransfersDraft, bits_per_second, seconds

# In a list, this share of the transfers start together with the one before.
TOGETHER_SHARE = 0.3


def _file_name(draft: Draft, flow: FlowDraft) -> str:
    return f"{draft.name}.{flow.entry_name}.csv"


def _sizes(transfers: TransfersDraft, file_name: str) -> object:
    if transfers.form == "cdf":
        return file_name
    if transfers.form == "cdf in kB":
        return {"file": file_name, "unit": "kB"}
    mix = [{"size": f"{size} B", "share": share} for size, share in transfers.sizes.items()]
    return mix if len(mix) > 1 else mix[0]["size"]


def traffic_keys(draft: Draft, flow: FlowDraft) -> dict[str, Any]:
    """Return the flow's `traffic`, with the key that says how often its transfers start."""
    transfers = flow.transfers
    if transfers.listed:
        return {"traffic": flow.traffic | {"file": _file_name(draft, flow)}}
    keys = {"traffic": flow.traffic | {"sizes": _sizes(transfers, _file_name(draft, flow))}}
    if flow.period_s:
        return keys | {"period": seconds(flow.period_s)}
    if transfers.full_load_bps:
        return keys | {"load": f"{100 * flow.rate_bps / transfers.full_load_bps:.7g}%"}
    return keys | {"rate": bits_per_second(flow.rate_bps)}


def _list_text(flow: FlowDraft) -> str:
    transfers = flow.transfers
    rng = Random(flow.name)
    bunches_per_s = (1 - TOGETHER_SHARE) * flow.rate_bps / transfers.mean_bits
    gaps_s = [
        0 if rng.random() < TOGETHER_SHARE else rng.expovariate(bunches_per_s)
        for _ in range(transfers.listed)
    ]
    sizes = rng.choices(list(transfers.sizes), list(transfers.sizes.values()), k=transfers.listed)
    rows = zip(accumulate(gaps_s), sizes, strict=True)
    return "time_s,size_bytes\n" + "".join(f"{time_s:.9f},{size}\n" for time_s, size in rows)


def _cdf_text(transfers: TransfersDraft) -> str:
    """One form counts bytes and ends at 100, and the other counts kB and ends at 1."""
    unit_bytes, end = (1, 100) if transfers.form == "cdf" else (1000, 1)
    sums = list(accumulate(transfers.sizes.values()))
    rows = zip([0, *transfers.sizes], [0, *sums], strict=True)
    return "".join(f"{size / unit_bytes:.9g} {end * own / sums[-1]:.12g}\n" for size, own in rows)


def write(draft: Draft, flow: FlowDraft, folder: Path) -> None:
    path = folder / _file_name(draft, flow)
    if flow.transfers.listed:
        path.write_text(_list_text(flow))
    elif flow.transfers.form != "mix":
        path.write_text(_cdf_text(flow.transfers))
