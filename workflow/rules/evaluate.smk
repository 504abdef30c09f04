# Predicting the held-out networks, scoring, explaining and exporting.


rule check_leaks:
    input:
        split=paths.SPLIT,
        origins=planned(leak_plan.origin_files),
    output:
        paths.LEAK_CHECK,
    log:
        "results/{study}/logs/check_leaks/{experiment}/{model}.log",
    priority: 10  # it needs only the splits, so it fails before the other study's models are trained
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        origins=planned(leak_plan.origin_settings),
        code=code("check_leaks"),
    script:
        "../scripts/check_leaks.py"


rule predict_held_out:
    input:
        models=planned(model_plan.model_files),
        checked=planned(leak_plan.checked),
        features=planned(model_plan.held_out_features),
        split=paths.SPLIT,
        training_split=planned(model_plan.training_split),
    output:
        paths.MODEL_PREDICTIONS,
    log:
        "results/{study}/logs/predict_held_out/{experiment}/{model}.log",
    group:
        planned(resources.model_group)
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        folds=planned(model_plan.folds),
        plugin=planned(model_plan.plugin_file),
        settings=planned(model_plan.model_settings),
        own_files=planned(model_plan.own_file_hashes),
        targets=planned(model_plan.targets),
        probes=planned(model_plan.probes),
        curve_point=planned(model_plan.curve_point),
        code=code("predict_held_out", model_plan.model_modules),
    script:
        "../scripts/predict_held_out.py"


rule score_experiment:
    input:
        planned(model_plan.experiment_predictions),
    output:
        paths.EXPERIMENT_METRICS,
    log:
        "results/{study}/logs/score_experiment/{experiment}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory_for_predictions,
        runtime=growing(10),
    params:
        baselines=planned(model_plan.baselines),
        sweeps=planned(model_plan.sweeps),
        code=code("score_experiment"),
    script:
        "../scripts/score_experiment.py"


rule gather_metrics:
    input:
        planned(model_plan.study_metrics),
    output:
        paths.METRICS,
    log:
        "results/{study}/logs/gather_metrics.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        code=code("gather_metrics"),
    script:
        "../scripts/gather_metrics.py"


rule gather_predictions:
    input:
        planned(model_plan.study_predictions),
    output:
        paths.PREDICTIONS,
    log:
        "results/{study}/logs/gather_predictions.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory_for_predictions,
        runtime=growing(10),
    params:
        code=code("gather_predictions"),
    script:
        "../scripts/gather_predictions.py"


rule tabulate_coverage:
    input:
        paths.PREDICTIONS,
    output:
        targets=paths.COVERAGE,
        networks=paths.COVERAGE_BY_NETWORK,
    log:
        "results/{study}/logs/tabulate_coverage.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory_for_predictions,
        runtime=growing(10),
    params:
        code=code("tabulate_coverage"),
    script:
        "../scripts/tabulate_coverage.py"


rule permute_features:
    input:
        models=planned(model_plan.model_files),
        features=planned(model_plan.held_out_features),
        split=paths.SPLIT,
    output:
        paths.IMPORTANCE,
    log:
        "results/{study}/logs/permute_features/{experiment}/{model}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        folds=planned(model_plan.folds),
        plugin=planned(model_plan.plugin_file),
        settings=planned(model_plan.importance_settings),
        code=code("permute_features", model_plan.model_modules),
    script:
        "../scripts/permute_features.py"


rule attribute_features:
    input:
        models=planned(model_plan.model_files),
        features=planned(model_plan.held_out_features),
        split=paths.SPLIT,
    output:
        paths.ATTRIBUTION,
    log:
        "results/{study}/logs/attribute_features/{experiment}/{model}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        folds=planned(model_plan.folds),
        plugin=planned(model_plan.plugin_file),
        code=code("attribute_features", model_plan.model_modules),
    script:
        "../scripts/attribute_features.py"


rule interpret_gradients:
    input:
        models=planned(model_plan.model_files),
        features=planned(model_plan.held_out_features),
        split=paths.SPLIT,
    output:
        paths.INTERPRETATION,
    log:
        "results/{study}/logs/interpret_gradients/{experiment}/{model}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(3000),
        runtime=growing(30),
    params:
        folds=planned(model_plan.folds),
        plugin=planned(model_plan.plugin_file),
        settings=planned(model_plan.interpretation_settings),
        code=code("interpret_gradients", model_plan.model_modules),
    script:
        "../scripts/interpret_gradients.py"


rule sweep_probes:
    input:
        models=planned(model_plan.model_files),
        features=planned(model_plan.held_out_features),
        split=paths.SPLIT,
    output:
        paths.PROBES,
    log:
        "results/{study}/logs/sweep_probes/{experiment}/{model}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        folds=planned(model_plan.folds),
        plugin=planned(model_plan.plugin_file),
        counts=planned(model_plan.probe_counts),
        code=code("sweep_probes", model_plan.model_modules),
    script:
        "../scripts/sweep_probes.py"


rule export_model:
    input:
        unpack(planned(model_plan.export_inputs)),
    output:
        model=paths.EXPORTED,
        card="results/{study}/models/{export}.md",
        sample="results/{study}/models/{export}.sample.parquet",
    log:
        "results/{study}/logs/export_model/{export}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(3000),
        runtime=growing(30),
    params:
        settings=planned(model_plan.export_settings),
        plugin=planned(model_plan.exported_plugin),
        code=code("export_model", model_plan.exported_modules),
    script:
        "../scripts/export_model.py"


rule export_equipment:
    input:
        planned(model_plan.fitted_to_all),
    output:
        paths.EQUIPMENT,
    log:
        "results/{study}/logs/export_equipment/{experiment}/{model}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        code=code("export_equipment"),
    script:
        "../scripts/export_equipment.py"


rule evaluate:
    input:
        planned(targets.metrics),
