"""The scorecard of the three papers: which models of the config play the papers' parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from hopcast.base.errors import named
from hopcast.config.section import Name, Settings, Unique
from hopcast.config.study import Study

# Below results/.
FOLDER = "papers"


@dataclass(frozen=True)
class Role:
    """A part that a model plays in a paper."""

    kind: str
    tables: tuple[str, ...] = ("predictions",)
    """What the scorecard reads of it: names from `hopcast.pipeline.scorecard_plan`."""
    figures: tuple[str, ...] = ()
    """The figures of its study that the page shows."""


_SCORED = ("predictions", "baseline")
_DESCRIBED = (*_SCORED, "features", "split", "dataset")
_INTERPRETED = (*_SCORED, "interpretation")
TRAFFIC_MODELS = ("constant-bitrate", "on-off", "autocorrelated", "modulated", "all-multiplexed")
ROLES = {
    "sim2hw": Role(
        "sim2hw",
        (*_DESCRIBED, "correlations", "importance"),
        (
            *("hdr", "correlation", "error_cdf", "error_flow_rate", "error_link_utilisation"),
            *("importance", "scatter_worst"),
        ),
    ),
    **dict.fromkeys(("no-simulation", "min-max", "z-score", "weighted", "gatv2", "ggnn"), Role("sim2hw")),
    "tuned": Role("sim2hw", _SCORED, ("search",)),
    "nc-gnn": Role(
        "nc-gnn",
        (*_DESCRIBED, "attribution", "bounds", "held_out_bounds"),
        (
            *("example_networks", "hdr_networks", "error_targets", "error_flow_length"),
            *("error_flow_count", "error_egress_interfaces", "attribution", "tfa_sfa"),
        ),
    ),
    **dict.fromkeys(("no-bounds", "nc-sage", "nc-gat", "nc-quantile"), Role("nc-gnn")),
    "all-analyses": Role("nc-gnn", ("bounds",)),
    "mhnet": Role(
        "mhnet",
        (*_INTERPRETED, "flops", "parameters", "activations", "costs"),
        ("delay_error", "jitter_error", "loss_error", "flops", "inference_time", "activations"),
    ),
    "mhnet-u": Role("mhnet"),
    **{kind: Role(kind) for kind in ("routenet-fermi", "rnn", "gat")},
    **dict.fromkeys(TRAFFIC_MODELS, Role("mhnet", _INTERPRETED)),
    "whole-budget": Role("mhnet", _SCORED, ("training_budget",)),
}

if TYPE_CHECKING:
    RoleName = str
else:
    RoleName = Literal[tuple(ROLES)]


class Scorecard(Settings):
    """The [scorecard of the three papers](../docs/papers.md). With it, the default studies do not run."""

    studies: Unique[Name] = Field(default=[])
    """Studies of which only what the scorecard reads is made. Write one out, take it with `$ref`, or name
    one of the config's.
    """
    runs: dict[RoleName, str] = Field(default={})
    """For each role, the model that plays it, as `<study>/<experiment>/<model>`."""
    long_runs: dict[str, dict[RoleName, str]] = Field(default={})
    """More of them, by the config file that has their studies. Each counts if its study runs whole."""

    def runs_in(self, studies: Sequence[Study]) -> dict[str, str]:
        """Return the model of each role that these studies can fill."""
        names = {study.name for study in studies} - set(self.studies)
        found = dict(self.runs)
        for runs in self.long_runs.values():
            found |= {role: path for role, path in runs.items() if path.partition("/")[0] in names}
        return found

    def with_figures(self, studies: Sequence[Study]) -> list[Study]:
        """Return the studies that run whole, and those whose figures the page shows."""
        shown = {path.partition("/")[0] for role, path in self.runs.items() if ROLES[role].figures}
        return [study for study in studies if study.name in shown or study.name not in self.studies]

    def check(self, studies: Sequence[Study]) -> None:
        """Raise a ValueError unless it suits the config's studies."""
        by_name = {study.name: study for study in studies}
        if FOLDER in by_name:
            raise ValueError(f"a study cannot be named {FOLDER}: results/{FOLDER} holds the scorecard")
        for name in self.studies:
            named(name, by_name, "scorecard.studies: there is no study")
        for role, path in self.runs_in(studies).items():
            _check_run(role, path, by_name)


def _check_run(role: str, path: str, studies: Mapping[str, Study]) -> None:
    place = f"the scorecard's role {role}"
    if path.count("/") != 2:
        raise ValueError(f"{place}: write {path} as <study>/<experiment>/<model>")
    study_name, experiment_name, model_name = path.split("/")
    study = named(study_name, studies, f"{place}: there is no study")
    experiments = {each.name: each for each in study.experiments}
    experiment = named(experiment_name, experiments, f"{place}: there is no experiment")
    model = named(model_name, {each.name: each for each in experiment.models}, f"{place}: there is no model")
    if model.kind != ROLES[role].kind:
        raise ValueError(f"{place} needs a model of kind {ROLES[role].kind}, and {path} is none")
    # A study's figures and tables show one model, which must be the one that is judged.
    comparison = study.bounds_comparison
    shown = {
        "sim2hw": ("featured model", (study.featured_experiment.name, study.featured_model.name)),
        "nc-gnn": ("bounds_comparison", comparison and (comparison.experiment, comparison.with_bounds)),
        "mhnet": ("first mhnet", next(((name, each.name) for name, each in study.mhnets.items()), None)),
    }
    if role in shown:
        what, names = shown[role]
        if names != (experiment_name, model_name):
            raise ValueError(f"{place}: {path} must be its study's {what}")


def with_scorecard_studies(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy in which the studies that the scorecard writes out stand among the others.

    The scorecard keeps their names. If the config has a study of the same name, that one runs whole.
    """
    scorecard = config.get("scorecard")
    studies = config.get("studies", [])
    if not (isinstance(scorecard, dict) and isinstance(scorecard.get("studies"), list)):
        return dict(config)
    if not isinstance(studies, list):
        return dict(config)
    own_names = [study.get("name") for study in studies if isinstance(study, dict)]
    added = []
    names = []
    for entry in scorecard["studies"]:
        if not isinstance(entry, dict):
            names.append(entry)
        elif entry.get("name") not in own_names:
            added.append(entry)
            names.append(entry.get("name"))
    return {**config, "studies": [*studies, *added], "scorecard": scorecard | {"studies": names}}
