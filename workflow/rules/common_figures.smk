# The functions that give figures, tables and reports their inputs and their slice of the config.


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
    searched = ["search"] * bool(study.searches)
    if study.name not in WHOLE_STUDIES:
        return [*ERROR_FIGURES, *COMPLEXITY_FIGURES * bool(study.mhnets), *searched]
    has_inputs = isinstance(study.featured_model, NeuralSettings)
    names = [name for name in FEATURED_FIGURES if name != "importance" or has_inputs]
    if has_own_data(wildcards):  # these need a distribution, or several statistics
        names = [name for name in names if name not in ("hdr", "correlation")]
    names += BOUNDS_FIGURES * bool(study.bounds_comparison)
    return INTERVAL_FIGURES * bool(study.hopcasts) + names + searched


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


def each_search(pattern):
    def of_study(wildcards):
        searches = study_of(wildcards).searches
        return [
            pattern.format(**wildcards, experiment=e, model=model, fold=fold) for e, model, fold in searches
        ]

    return of_study


def search_names(wildcards):
    study = study_of(wildcards)
    return [
        f"{model} in {name}, fold {fold}" if study.experiment(name).split.folds else f"{model} in {name}"
        for name, model, fold in study.searches
    ]


def hopcasts_of(wildcards):
    if not study_of(wildcards).hopcasts:
        raise WorkflowError(f"this needs a model of kind hopcast in study {wildcards.study}")
    return study_of(wildcards).hopcasts


def first_hopcast(patterns):
    def of_study(wildcards):
        experiment, model = hopcasts_of(wildcards)[0]
        return filled(patterns, wildcards, experiment=experiment.name, model=model.name)

    return of_study


def most_tested_hopcast(wildcards):
    return [each.name for each in max(hopcasts_of(wildcards), key=lambda pair: pair[0].split.fold_count)]


def report_noise(wildcards):
    return (
        filled(rules.tabulate_noise.output, wildcards)
        if study_of(wildcards).dataset.kind == "testbed"
        else []
    )


def mhnet_names(wildcards):
    return {experiment: model.name for experiment, model in study_of(wildcards).mhnets.items()}


def mhnet_sizes(wildcards):
    if not study_of(wildcards).mhnets:
        raise WorkflowError(f"this needs a model of kind mhnet in study {wildcards.study}")
    first = next(iter(study_of(wildcards).mhnets.values()))
    return plain(first, include={"kind", "hidden_size", "readout_size", "iterations"})


def mhnet_interpretations(wildcards):
    pattern = rules.interpret_gradients.output[0]
    return [
        pattern.format(**wildcards, experiment=e, model=name) for e, name in mhnet_names(wildcards).items()
    ]


def balance_pairs(wildcards):
    """Experiment, then two of its MHNets that differ in nothing but Algorithm 1."""
    return [
        [experiment.name, first.name, second.name]
        for experiment in study_of(wildcards).experiments
        for first, second in permutations([model for model in experiment.models if model.kind == "mhnet"], 2)
        if first.balance_gradients
        and second == first.model_copy(update={"name": second.name, "balance_gradients": False})
    ]


def mhnet_tables(wildcards):
    names = (
        ["r_squared", "flops", "parameters", "activations", "interpretation"]
        if study_of(wildcards).mhnets
        else []
    )
    return filled("results/{study}/mhnet/{name}.csv", wildcards, name=["balance", *names])


def study_settings(wildcards):
    return plain(study_of(wildcards))
