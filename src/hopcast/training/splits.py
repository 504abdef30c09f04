"""Splitting by network."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from hopcast.base.errors import HopcastError, some
from hopcast.base.files import StrPath
from hopcast.base.seeds import stream
from hopcast.config.splits import Split
from hopcast.network.network_tables import LEFT_OUT, NETWORKS, table_path
from hopcast.tables.table import COUNT, TEXT, Table, optional, required
from hopcast.training.digests import network_digests

UNLABELLED = "it has no labels, so it can be predicted but not trained on"
# `role` is train, test or left-out; `reason` says why a network is left out. Copies have the same `digest`.
SPLIT = Table(
    "split",
    ("fold", "network"),
    (
        required("fold", COUNT),
        required("network", TEXT),
        required("role", TEXT),
        optional("reason", TEXT),
        optional("digest", TEXT),
    ),
)


def _shuffled(networks: Sequence[str], seed: int, purpose: str) -> list[str]:
    names = sorted(networks)
    return [names[index] for index in stream(seed, purpose).permutation(len(names))]


def split_networks(
    networks: Sequence[str],
    absent: dict[str, str],
    settings: Split,
    tested: Sequence[str] = (),
    digests: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """The split. `absent` says why the data set leaves a network out. `tested` are in the `test_parts`.

    Networks with the same digest are copies of each other, and are held out together.
    """
    reasons = settings.reasons | absent
    digests = digests or {}
    copies: dict[str, list[str]] = {}
    for name in sorted(set(networks) - set(reasons)):
        copies.setdefault(digests.get(name, name), []).append(name)
    copies_of = {names[0]: names for names in copies.values()}
    usable = _shuffled(list(copies_of), settings.seed, "test")
    if settings.test_networks:
        if unusable := [f"{name} ({reasons[name]})" for name in settings.test_networks if name in reasons]:
            raise HopcastError(f"split.test_networks names {some(unusable)}")
        held_out = [settings.test_networks]
    elif settings.test_parts:
        held_out = [list(tested)]
    elif settings.folds:
        held_out = [usable[fold :: settings.folds] for fold in range(settings.folds)]
    else:
        held_out = [usable[: settings.test_count(len(usable))]]
    if settings.test_networks or settings.test_parts:
        _refuse_parted_copies(copies_of.values(), set(held_out[0]))
    trained = 0 if settings.tests_all else 2
    if any(not test or len(set(usable) - set(test)) < trained for test in held_out):
        why = "".join(
            f". Left out because {reason}: {n}" for reason, n in Counter(absent.values()).most_common(1)
        )
        if any(len(names) > 1 for names in copies_of.values()):
            why += ". Copies of one network count once"
        raise HopcastError(
            f"this split of {len(usable)} networks does not leave one each for training, validation and test"
            + why
        )
    rows = []
    for fold, test in enumerate(held_out):
        roles = {copy: "test" for name in test for copy in copies_of.get(name, ())}
        roles |= dict.fromkeys(reasons, "left-out")
        rows += [
            (fold, name, roles.get(name, "train"), reasons.get(name), digests.get(name))
            for name in [*networks, *absent]
        ]
    return SPLIT.conform(pd.DataFrame(rows, columns=SPLIT.columns))


def _refuse_parted_copies(copies: Iterable[list[str]], tested: set[str]) -> None:
    parted = [" = ".join(names) for names in copies if 0 < len(tested.intersection(names)) < len(names)]
    if parted:
        raise HopcastError(
            f"the split trains on a copy of a network that it tests: {some(parted)}. "
            "Test all the copies, or name some in split.leave_out."
        )


def split_tables(folders: Sequence[tuple[str, StrPath]], settings: Split, path: StrPath) -> None:
    """Write the split of the networks in `folders`, which are shards with the names of their parts."""
    digests: dict[str, str] = {}
    names: list[str] = []
    tested: list[str] = []
    absent: dict[str, str] = {}
    for part, folder in folders:
        networks, left_out = (table.read(table_path(folder, table)) for table in (NETWORKS, LEFT_OUT))
        absent |= dict(zip(left_out["network"], left_out["reason"], strict=True))
        digests |= network_digests(folder)
        if part in settings.test_parts:
            tested += [name for name in networks["network"] if name not in settings.reasons]
        else:
            absent |= dict.fromkeys(networks["network"][networks["labelled"].eq(False)], UNLABELLED)
        names += [name for name in networks["network"] if name not in absent]
    if doubled := [name for name, count in Counter(names).items() if count > 1]:
        raise HopcastError(f"two parts have a network named {some(doubled)}")
    if unknown := sorted({*(settings.test_networks or ()), *settings.reasons} - {*names, *absent}):
        raise HopcastError(f"the split names {some(unknown)}, which its data does not have")
    SPLIT.write(split_networks(names, absent, settings, tested, digests), path)


def networks_in(split: pd.DataFrame, role: str, fold: int) -> list[str]:
    return list(split.loc[(split["fold"] == fold) & (split["role"] == role), "network"])


def digests_in(split: pd.DataFrame, *roles: str) -> dict[str, str | None]:
    """Return the digests of the networks that have one of these roles in some fold."""
    rows = split[split["role"].isin(roles)].reindex(columns=["network", "digest"])
    return {name: None if pd.isna(digest) else digest for name, digest in rows.to_numpy()}


def training_count(split: pd.DataFrame) -> int:
    """Return how many networks the smallest fold trains on."""
    return int(split["role"].eq("train").groupby(split["fold"]).sum().min())


def draw_subset(networks: Sequence[str], size: int, seed: int) -> list[str]:
    """Return that many of the networks. With the same seed, a larger subset holds each smaller one."""
    if size > len(networks):
        raise HopcastError(f"training_networks has {size}, and there are only {len(networks)} to train on")
    return _shuffled(networks, seed, "training networks")[:size]


def set_aside_validation(
    networks: Sequence[str], share: float, most: int | None, seed: int
) -> tuple[list[str], list[str]]:
    """The networks to fit on and those to validate on; at least one of each."""
    names = _shuffled(networks, seed, "validation")
    count = min(max(1, round(share * len(names))), most or len(names), len(names) - 1)
    return names[count:], names[:count]


def inner_folds(networks: Sequence[str], count: int, seed: int) -> list[list[str]]:
    """The networks in `count` random groups, or in fewer if there are fewer networks."""
    names = _shuffled(networks, seed, "inner folds")
    return [names[fold::count] for fold in range(min(count, len(names)))]
