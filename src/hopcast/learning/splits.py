"""Splitting by network."""

from collections.abc import Sequence

import pandas as pd

from hopcast.config.splits import Split
from hopcast.errors import HopcastError, some
from hopcast.files import StrPath
from hopcast.network.tables import LEFT_OUT, NETWORKS
from hopcast.seeds import stream
from hopcast.tables import COUNT, TEXT, Table, optional, required

# `role` is train, test or left-out; `reason` says why a network is left out.
SPLIT = Table(
    "split",
    ("fold", "network"),
    (required("fold", COUNT), required("network", TEXT), required("role", TEXT), optional("reason", TEXT)),
)


def _shuffled(networks: Sequence[str], seed: int, purpose: str) -> list[str]:
    names = sorted(networks)
    return [names[index] for index in stream(seed, purpose).permutation(len(names))]


def split_networks(networks: Sequence[str], absent: dict[str, str], settings: Split) -> pd.DataFrame:
    """`absent` gives the reason for each network that the data set itself leaves out."""
    reasons = settings.reasons | absent
    usable = _shuffled([name for name in networks if name not in reasons], settings.seed, "test")
    if settings.test_networks:
        if unusable := [f"{name} ({reasons[name]})" for name in settings.test_networks if name in reasons]:
            raise HopcastError(f"split.test_networks names {some(unusable)}")
        held_out = [settings.test_networks]
    elif settings.folds:
        held_out = [usable[fold :: settings.folds] for fold in range(settings.folds)]
    else:
        held_out = [usable[: max(1, round((settings.test_share or 0.2) * len(usable)))]]
    if any(not test or len(usable) - len(test) < 2 for test in held_out):
        raise HopcastError(
            f"this split of {len(usable)} networks does not leave one each for training, validation and test"
        )
    rows = [
        (
            fold,
            name,
            "left-out" if name in reasons else "test" if name in test else "train",
            reasons.get(name),
        )
        for fold, test in enumerate(map(set, held_out))
        for name in [*networks, *absent]
    ]
    return SPLIT.conform(pd.DataFrame(rows, columns=SPLIT.columns))


def split_tables(networks: StrPath, left_out: StrPath, settings: Split, path: StrPath) -> None:
    absent = LEFT_OUT.read(left_out)
    reasons = dict(zip(absent["network"], absent["reason"], strict=True))
    SPLIT.write(split_networks(list(NETWORKS.read(networks)["network"]), reasons, settings), path)


def networks_in(split: pd.DataFrame, role: str, fold: int) -> list[str]:
    return list(split.loc[(split["fold"] == fold) & (split["role"] == role), "network"])


def set_aside_validation(networks: Sequence[str], share: float, seed: int) -> tuple[list[str], list[str]]:
    """The networks to fit on and those to validate on; at least one of each."""
    names = _shuffled(networks, seed, "validation")
    count = min(max(1, round(share * len(names))), len(names) - 1)
    return names[count:], names[:count]
