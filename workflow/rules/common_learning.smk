# The functions that give the learning rules their inputs and their slice of the config.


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
        return code(script, *model_of(wildcards).modules)

    return with_its_model


def split_shards(wildcards):
    return shards_of(study_of(wildcards), experiment_of(wildcards).split.parts)


def split_parts(wildcards):
    return [part for part, _ in split_shards(wildcards)] or [""]


def split_inputs(wildcards):
    tables = [tables_of_shard(study_of(wildcards), *shard) for shard in split_shards(wildcards)]
    tables = tables or [filled(network_tables("left_out"), wildcards)]
    return {"networks": [each[0] for each in tables], "left_out": [each[4] for each in tables]}


def features_for(study, model, parts):
    if not parts:
        return expand(feature_tables(model.simulation), study=study.name)
    simulation = model.simulation if model.needs_simulation else NO_SIMULATION
    shards = [feature_tables(simulation, f"{part}/{shard}") for part, shard in shards_of(study, parts)]
    # With thousands of paths, `expand` would take seconds.
    return [path.format(study=study.name) for tables in shards for path in tables]


def training_features(wildcards):
    return features_for(study_of(wildcards), model_of(wildcards), experiment_of(wildcards).split.train_parts)


def test_features(wildcards):
    split = experiment_of(wildcards).split
    return features_for(study_of(wildcards), model_of(wildcards), split.test_parts or split.train_parts)


def every_shard_feature(wildcards):
    return [
        path
        for study in CONFIG.studies
        for experiment in study.experiments
        for model in experiment.models
        if experiment.split.parts
        for path in features_for(study, model, experiment.split.parts)
    ]


def start_model(wildcards):
    model = model_of(wildcards)
    if not (isinstance(model, NeuralSettings) and model.start_from):
        return []
    if not model.start_experiment:
        return [str(model_path(model.start_from))]
    experiment, name = model.start_experiment
    seed = study_of(wildcards).experiment(experiment).seeds[0]
    return filled(rules.train_model.output, wildcards, experiment=experiment, model=name, fold=0, seed=seed)


def start_file_hash(wildcards):
    """Of the model file that `start_from` names, unless the workflow makes that itself."""
    paths = start_model(wildcards)
    return data_hash(*map(Path, paths)) if paths and not model_of(wildcards).start_experiment else None


def training_device(wildcards):
    return CONFIG.training.device if isinstance(model_of(wildcards), NeuralSettings) else "cpu"


def interpretation_settings(wildcards):
    return plain(study_of(wildcards).interpretation)


def study_baselines(wildcards):
    return {experiment.name: experiment.baselines for experiment in study_of(wildcards).experiments}


def model_runs(wildcards):
    """Fold and seed of each training of a model."""
    experiment = experiment_of(wildcards)
    return [
        [fold, seed]
        for seed in experiment.seeds_of(wildcards.model)
        for fold in range(experiment.split.fold_count)
    ]


def model_files(wildcards):
    names = {**wildcards, "experiment": experiment_of(wildcards).trained_in or wildcards.experiment}
    pattern = rules.train_model.output[0]
    return [pattern.format(**names, fold=fold, seed=seed) for fold, seed in model_runs(wildcards)]


def study_predictions(wildcards):
    return [
        rules.predict_held_out.output[0].format(**wildcards, experiment=experiment.name, model=model.name)
        for experiment in study_of(wildcards).experiments
        for model in experiment.models
    ]


def experiment_probes(wildcards):
    return experiment_of(wildcards).probes


def probe_counts(wildcards):
    return study_of(wildcards).probe_counts


# Searches


def search_of(wildcards):
    return model_of(wildcards).search


def search_settings(wildcards):
    """Not the number of trials, so that raising it keeps the full rounds that have run."""
    search = search_of(wildcards)
    return {
        "space": {key: values.for_nni for key, values in model_of(wildcards).search_space.items()},
        "seed": search.seed,
        "startup_trials": search.startup_trials,
        "rounds": [list(search.trials_of(number)) for number in range(int(wildcards.round) + 1)],
    }


def startup_trials(wildcards):
    return search_of(wildcards).startup_trials


def earlier_trials(wildcards):
    first = search_of(wildcards).trials_of(int(wildcards.round))[0]
    return filled(rules.run_trial.output, wildcards, trial=range(first))


def all_trials(wildcards):
    return filled(rules.run_trial.output, wildcards, trial=range(search_of(wildcards).trials))


def round_of_trial(wildcards):
    number = int(wildcards.trial) // search_of(wildcards).trials_per_round
    return rules.propose_trials.output[0].format(**wildcards, round=number)


def trial_settings(wildcards):
    return plain(model_of(wildcards), exclude={"search"})


def trial_seed(wildcards):
    return experiment_of(wildcards).seeds[0]


def best_settings(wildcards):
    has_search = isinstance(model_of(wildcards), NeuralSettings) and search_of(wildcards)
    fold = 0 if wildcards.fold == "all" else wildcards.fold
    return filled(rules.conclude_search.output.best, wildcards, fold=fold) if has_search else []


# Exports


def export_settings(wildcards):
    return plain(study_of(wildcards).exported[wildcards.export])


def export_inputs(wildcards):
    study = study_of(wildcards)
    export = study.exported[wildcards.export]
    experiment = study.experiment(export.experiment)
    model = experiment.model(export.model)
    # A model of parts keeps its held-out ones, whose errors calibrate it.
    names = {"model": model.name, "fold": 0 if model.needs_queues else "all", "seed": experiment.seeds[0]}
    earlier = study.experiment(model.start_experiment[0]).split.train_parts if model.start_experiment else []
    scored = [each.name for each in study.experiments if experiment.name in (each.name, each.trained_in)]
    return {
        "model": filled(rules.train_model.output, wildcards, experiment=experiment.name, **names),
        "features": features_for(
            study, model, list(dict.fromkeys([*experiment.split.train_parts, *earlier]))
        ),
        "predictions": filled(rules.predict_held_out.output, wildcards, experiment=scored, model=model.name),
    }


def export_engines(wildcards):
    study = study_of(wildcards)
    export = study.exported[wildcards.export]
    simulation = study.simulations[study.experiment(export.experiment).model(export.model).simulation]
    return [plain(simulation), plain(study.bound, include={"node_latency_s"})]


def every_export():
    return [
        rules.export_model.output.model.format(study=study.name, export=name)
        for study in CONFIG.studies
        for name in study.exported
    ]
