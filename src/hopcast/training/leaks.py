"""Refusing to test a model on a network that it learnt from, under whatever name."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from hopcast.base.errors import HopcastError, some
from hopcast.trained.model_file import TrainedModel
from hopcast.training.digests import differ_in_more_than_traffic_models

Digests = Mapping[str, str | None]
"""By a network's name, the digest of its content. A file of an earlier release has None."""


def _may_be_the_same(digest: str | None, other: str | None) -> bool:
    """Whether two networks of one name must count as one."""
    return not (digest and other and differ_in_more_than_traffic_models(digest, other))


def _same_networks(seen: Digests, others: Digests) -> dict[str, str]:
    """For each of `others` that is among `seen`, its name there."""
    by_digest = {digest: name for name, digest in seen.items() if digest}
    same = {}
    for name, digest in others.items():
        if name in seen and _may_be_the_same(seen[name], digest):
            same[name] = name
        elif digest in by_digest:
            same[name] = by_digest[digest]
    return same


def refuse_leaks(model: str, seen: Digests, tested: Digests) -> None:
    """Raise if the model, which learnt from `seen`, has learnt from one of `tested`."""
    leaked = _same_networks(seen, tested)
    if not leaked:
        return
    names = [name if name == there else f"{name} (as {there})" for name, there in leaked.items()]
    message = f"{model} learnt from {some(names)}, so it cannot be tested there"
    if not all(seen[there] for there in leaked.values()):
        message += ". Its file lists networks by name alone: rename yours if they are other networks"
    raise HopcastError(message)


def with_our_names(trained: TrainedModel, ours: Digests) -> TrainedModel:
    """Return the model with its networks renamed, so that the same name is the same network as in `ours`."""
    header = trained.header
    seen = header.seen_digests
    names = {there: name for name, there in _same_networks(seen, ours).items()}
    for name in seen.keys() & ours.keys() - names.keys():
        names[name] = f"{name} ({seen[name]})"

    def renamed(networks: Iterable[str]) -> list[str]:
        return [names.get(name, name) for name in networks]

    validation = header.validation
    changes = {
        "training_networks": renamed(header.training_networks),
        "validation": validation and validation.model_copy(update={"networks": renamed(validation.networks)}),
        "folds": header.folds and [renamed(fold) for fold in header.folds],
        "network_digests": {names.get(name, name): each for name, each in header.network_digests.items()},
    }
    return replace(trained, header=header.model_copy(update=changes))
