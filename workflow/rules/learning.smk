# Splitting, training, predicting and scoring.


rule split_networks:
    input:
        unpack(split_inputs),
    output:
        "results/{study}/experiments/{experiment}/split.parquet",
    log:
        "results/{study}/logs/split_networks/{experiment}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=split_settings,
        parts=split_parts,
        code=code("split_networks"),
    script:
        "../scripts/split_networks.py"


rule train_model:
    input:
        features=training_features,
        split=rules.split_networks.output[0],
        start=start_model,
        best=best_settings,
    output:
        "results/{study}/experiments/{experiment}/{model}/fold-{fold}.seed-{seed}.safetensors",
    log:
        "results/{study}/logs/train_model/{experiment}/{model}/fold-{fold}.seed-{seed}.log",
    benchmark:
        "results/{study}/benchmarks/train_model/{experiment}/{model}/fold-{fold}.seed-{seed}.tsv"
    group:
        baseline_group
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=training_minutes,
        gpu=training_gpus,
        local_gpu=local_gpus,
    params:
        settings=model_settings,
        targets=experiment_targets,
        measured_only=has_own_data,
        start=start_file_hash,
        device=training_device,
        code=model_code("train_model"),
    script:
        "../scripts/train_model.py"


rule predict_held_out:
    input:
        models=model_files,
        features=test_features,
        split=rules.split_networks.output[0],
    output:
        "results/{study}/experiments/{experiment}/{model}/predictions.parquet",
    log:
        "results/{study}/logs/predict_held_out/{experiment}/{model}.log",
    group:
        baseline_group
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        runs=model_runs,
        targets=experiment_targets,
        probes=experiment_probes,
        code=model_code("predict_held_out"),
    script:
        "../scripts/predict_held_out.py"


rule permute_features:
    input:
        models=model_files,
        features=test_features,
        split=rules.split_networks.output[0],
    output:
        "results/{study}/experiments/{experiment}/{model}/importance.csv",
    log:
        "results/{study}/logs/permute_features/{experiment}/{model}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        runs=model_runs,
        settings=importance_settings,
        code=model_code("permute_features"),
    script:
        "../scripts/permute_features.py"


rule attribute_features:
    input:
        models=model_files,
        features=test_features,
        split=rules.split_networks.output[0],
    output:
        "results/{study}/experiments/{experiment}/{model}/attribution.csv",
    log:
        "results/{study}/logs/attribute_features/{experiment}/{model}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        runs=model_runs,
        code=model_code("attribute_features"),
    script:
        "../scripts/attribute_features.py"


rule interpret_gradients:
    input:
        models=model_files,
        features=test_features,
        split=rules.split_networks.output[0],
    output:
        "results/{study}/experiments/{experiment}/{model}/interpretation.csv",
    log:
        "results/{study}/logs/interpret_gradients/{experiment}/{model}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(3000),
        runtime=growing(30),
    params:
        runs=model_runs,
        settings=interpretation_settings,
        code=model_code("interpret_gradients"),
    script:
        "../scripts/interpret_gradients.py"


rule gather_predictions:
    input:
        study_predictions,
    output:
        "results/{study}/predictions.parquet",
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


rule evaluate_predictions:
    input:
        rules.gather_predictions.output[0],
    output:
        "results/{study}/metrics.csv",
    log:
        "results/{study}/logs/evaluate_predictions.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory_for_predictions,
        runtime=growing(10),
    params:
        baselines=study_baselines,
        code=code("evaluate_predictions"),
    script:
        "../scripts/evaluate_predictions.py"


rule export_model:
    input:
        unpack(export_inputs),
        metrics=rules.evaluate_predictions.output[0],
    output:
        model="results/{study}/models/{export}.safetensors",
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
        settings=export_settings,
        engines=export_engines,
        code=code("export_model"),
    script:
        "../scripts/export_model.py"


rule evaluate:
    input:
        expand(rules.evaluate_predictions.output, study=STUDIES),
