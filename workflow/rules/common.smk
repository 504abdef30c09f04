# The validated config, and the functions that give each rule its slice of it.

import math
import os
import re
from pathlib import Path

from snakemake.exceptions import WorkflowError

from hopcast.config.base import NAME_PATTERN
from hopcast.config.figures import BOUNDS_FIGURES, FEATURED_FIGURES
from hopcast.config.load import load_config
from hopcast.config.models import BASELINES, MAIN_SIMULATION, NeuralSettings
from hopcast.data.sources import SIM2HW
from hopcast.errors import HopcastError
from hopcast.fingerprint import code_hash
from hopcast.programs import require

try:
    CONFIG = load_config(config, workflow.configfiles)
except HopcastError as error:
    raise WorkflowError(str(error)) from None

ROOT = Path(workflow.basedir)
ENVIRONMENT = str(ROOT / "envs" / "hopcast.yaml")
STUDIES = [study.name for study in CONFIG.studies]


def one_of(names):
    """A wildcard constraint that matches these names and, if there are none, nothing."""
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    study=one_of(STUDIES),
    simulation=NAME_PATTERN,
    network=NAME_PATTERN,
    experiment=NAME_PATTERN,
    model=NAME_PATTERN,
    fold=r"\d+",
    seed=r"\d+",
    shard=r"\d+",


def check_programs(jobs):
    """Stop before the first job if a planned one would miss its outside program."""
    planned_rules = {job.rule.name for job in jobs}
    bound_engines = {
        study_of(job.wildcards).bound.engine for job in jobs if job.rule.name == "bound_networks"
    }
    try:
        if planned_rules & {"write_omnet_models", "run_omnet"}:
            from hopcast.simulate.omnet.networks import check_installation

            check_installation(CONFIG.omnet)
        if "dnc" in bound_engines:
            from hopcast.bounds import dnc

            dnc.check_installation(CONFIG.dnc)
        if "download_raw_hvnet" in planned_rules:
            require("rsync", "The raw HVNet data needs it.")
    except HopcastError as error:
        raise WorkflowError(str(error)) from None


onstart:
    check_programs(list(workflow.dag.needrun_jobs()))


def code(script, *modules):
    """As a param, this reruns a rule when its script or a module behind that is edited."""
    return code_hash(ROOT / "workflow" / "scripts" / f"{script}.py", *modules)


def plain(settings, **options):
    return settings.model_dump(mode="json", **options)


def studies_of(origin):
    return one_of(study.name for study in CONFIG.studies if study.dataset.origin == origin)


def network_tables(*names):
    return [
        f"results/{{study}}/tables/{name}.parquet" for name in ("networks", "nodes", "links", "flows", *names)
    ]


def latency_tables(folder):
    return {name: f"{folder}/{name}.parquet" for name in ("statistics", "distribution")}


def feature_tables(simulation):
    return [f"results/{{study}}/features/{simulation}/{name}.parquet" for name in ("flows", "links", "nodes")]


def filled(patterns, wildcards, **values):
    return expand(patterns, **{**wildcards, **values})


def downloads_folder(wildcards, input):
    return os.path.commonpath(input.downloads)


def output_folder(wildcards, output):
    return os.path.commonpath(output)


# Data


def study_of(wildcards):
    return CONFIG.study(wildcards.study)


def dataset_settings(wildcards):
    return plain(study_of(wildcards).dataset, exclude={"labels"})


def dataset_networks(wildcards):
    return study_of(wildcards).dataset.network_names


def reduced_raw_hvnet(wildcards):
    return expand(rules.download_raw_hvnet.output, network=dataset_networks(wildcards))


def label_settings(wildcards):
    return plain(study_of(wildcards).dataset.labels)


# Simulation


def simulation_of(wildcards):
    return study_of(wildcards).simulations[wildcards.simulation]


def simulation_settings(wildcards):
    return plain(simulation_of(wildcards))


def simulated_link_rate(wildcards):
    return simulation_of(wildcards).link_rate_bps


def shard_count(wildcards):
    return math.ceil(len(dataset_networks(wildcards)) / simulation_of(wildcards).networks_per_job)


def omnet_runs(wildcards):
    models = Path(checkpoints.write_omnet_models.get(**wildcards).output[0])
    return filled(rules.run_omnet.output, wildcards, network=(models / "networks.txt").read_text().split())


def simulation_parts(wildcards):
    """The tables that the configured engine writes."""
    if simulation_of(wildcards).engine == "published":
        tables, shards = rules.import_published_simulation.output, [0]
    elif simulation_of(wildcards).engine == "omnet":
        tables, shards = rules.tabulate_omnet.output, [0]
    else:
        tables, shards = rules.simulate_builtin.output, range(shard_count(wildcards))
    return {name: filled(pattern, wildcards, shard=shards) for name, pattern in tables.items()}


# Bounds


def bound_settings(wildcards):
    return plain(study_of(wildcards).bound)


def bound_shard_count(wildcards):
    return math.ceil(len(dataset_networks(wildcards)) / study_of(wildcards).bound.networks_per_job)


def bound_parts(wildcards):
    return filled(rules.bound_networks.output, wildcards, shard=range(bound_shard_count(wildcards)))


# Learning


def experiment_of(wildcards):
    return study_of(wildcards).experiment(wildcards.experiment)


def model_of(wildcards):
    return experiment_of(wildcards).model(wildcards.model)


def split_settings(wildcards):
    return plain(experiment_of(wildcards).split)


def model_settings(wildcards):
    return plain(model_of(wildcards))


def experiment_targets(wildcards):
    return experiment_of(wildcards).targets


def importance_settings(wildcards):
    return plain(study_of(wildcards).importance)


def model_code(script):
    def with_its_model(wildcards):
        return code(script, model_of(wildcards).module)

    return with_its_model


def model_features(wildcards):
    return filled(feature_tables(model_of(wildcards).simulation), wildcards)


def model_runs(wildcards):
    """Fold and seed of each training of a model."""
    experiment = experiment_of(wildcards)
    return [
        [fold, seed]
        for seed in experiment.seeds_of(wildcards.model)
        for fold in range(experiment.split.fold_count)
    ]


def model_files(wildcards):
    pattern = rules.train_model.output[0]
    return [pattern.format(**wildcards, fold=fold, seed=seed) for fold, seed in model_runs(wildcards)]


def study_predictions(wildcards):
    return [
        rules.predict_held_out.output[0].format(**wildcards, experiment=experiment.name, model=model.name)
        for experiment in study_of(wildcards).experiments
        for model in experiment.models
    ]


# Figures


def featured(patterns):
    """Fill in the featured experiment, its model, and that model's simulation."""

    def of_study(wildcards):
        study = study_of(wildcards)
        model = study.featured_model
        names = {
            "experiment": study.featured_experiment.name,
            "model": model.name,
            "simulation": model.simulation,
        }
        return filled(patterns, wildcards, **names)

    return of_study


def featured_predictions(wildcards):
    study = study_of(wildcards)
    models = list(dict.fromkeys([study.featured_model.name, *BASELINES]))
    return filled(
        rules.predict_held_out.output, wildcards, experiment=study.featured_experiment.name, model=models
    )


def comparison_of(wildcards):
    if not study_of(wildcards).bounds_comparison:
        raise WorkflowError(f"this needs a bounds_comparison in the config of study {wildcards.study}")
    return study_of(wildcards).bounds_comparison


def compared(patterns):
    """Fill in the experiment of the bounds comparison, and its model with bounds."""

    def of_study(wildcards):
        comparison = comparison_of(wildcards)
        return filled(
            patterns,
            wildcards,
            experiment=comparison.experiment,
            model=comparison.with_bounds,
            simulation=MAIN_SIMULATION,
        )

    return of_study


def compared_predictions(wildcards):
    comparison = comparison_of(wildcards)
    models = [comparison.with_bounds, comparison.without_bounds, *BASELINES]
    return filled(rules.predict_held_out.output, wildcards, experiment=comparison.experiment, model=models)


def figure_files(name):
    caption = str(ROOT / "workflow" / "report" / f"{name}.rst")
    png = report(f"results/{{study}}/figures/{name}.png", caption=caption, category="{study}")
    return [f"results/{{study}}/figures/{name}.pdf", png]


def figure_settings(name):
    return plain(getattr(CONFIG.figures, name))


def figure_names(wildcards):
    study = study_of(wildcards)
    has_inputs = isinstance(study.featured_model, NeuralSettings)
    names = [name for name in FEATURED_FIGURES if name != "importance" or has_inputs]
    return names + BOUNDS_FIGURES if study.bounds_comparison else names


def report_figures(wildcards):
    pattern = "results/{study}/figures/{name}.{kind}"
    return {
        kind: filled(pattern, wildcards, name=figure_names(wildcards), kind=kind) for kind in ("png", "pdf")
    }


def report_captions(wildcards):
    files = [ROOT / "workflow" / "report" / f"{name}.rst" for name in figure_names(wildcards)]
    return [" ".join(file.read_text(encoding="utf-8").split()) for file in files]


def each_experiment(patterns):
    def of_study(wildcards):
        return filled(patterns, wildcards, experiment=[each.name for each in study_of(wildcards).experiments])

    return of_study


def report_claims(wildcards):
    return filled(rules.check_claims.output, wildcards) if study_of(wildcards).bounds_comparison else []


def study_settings(wildcards):
    return plain(study_of(wildcards))
