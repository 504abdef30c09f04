"""The header of an older model file, as the present format has it."""

from typing import Any

# The features of the kinds that format 1 could export.
_DETAILS = {"hopcast": "flows", "mhnet-plus": "queues", "mhnet": "description"}


def from_format_1(header: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no recipe. An exported model's card held its simulation and its bounds."""
    settings = header["settings"]
    if settings["kind"] == "mhnet-plus":
        settings = {"bounded": False} | settings  # a header has every setting that its training had
    upgraded = header | {"format_version": 2, "settings": settings}
    if card := header.get("card"):
        detail = _DETAILS[settings["kind"]]
        upgraded["recipe"] = {
            "detail": detail,
            "simulation": None if detail == "description" else card["simulation"],
            "node_latency_s": card["bound"]["node_latency_s"],
            "keeps_stated_buffers": detail == "flows",
            "lengthens_short_runs": settings.get("bounded", False),
        }
    return upgraded
