# Splitting and training.


rule split_networks:
    input:
        unpack(planned(model_plan.split_inputs)),
    output:
        paths.SPLIT,
    log:
        "results/{study}/logs/split_networks/{experiment}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=planned(model_plan.split_settings),
        parts=planned(model_plan.split_parts),
        code=code("split_networks"),
    script:
        "../scripts/split_networks.py"


rule train_model:
    input:
        features=planned(model_plan.training_features),
        split=paths.SPLIT,
        start=planned(pretraining_plan.start_model),
        checked=planned(leak_plan.checked),
        calibrated=planned(model_plan.equipment_model),
        best=planned(search_plan.best_trial),
    output:
        paths.MODEL_FILE,
    log:
        "results/{study}/logs/train_model/{experiment}/{model}/fold-{fold}.seed-{seed}.log",
    benchmark:
        "results/{study}/benchmarks/train_model/{experiment}/{model}/fold-{fold}.seed-{seed}.tsv"
    group:
        planned(resources.model_group)
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(resources.training_minutes),
        gpu=planned(resources.gpus),
        local_gpu=local_gpus,
    params:
        settings=planned(model_plan.model_settings),
        subset_size=planned(model_plan.subset_size),
        options=planned(model_plan.training_options),
        own_files=planned(model_plan.own_file_hashes),
        code=code("train_model", model_plan.model_modules),
    script:
        "../scripts/train_model.py"
