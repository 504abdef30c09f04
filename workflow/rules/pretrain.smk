# Learning from simulated labels, before a training on the measured ones.


rule simulate_pretraining:
    input:
        features=planned(model_plan.training_features),
        split=paths.SPLIT,
        calibrated=planned(pretraining_plan.calibrated_model),
    output:
        pretraining_plan.SIMULATED_FEATURES,
    log:
        "results/{study}/logs/simulate_pretraining/{experiment}/{model}/fold-{fold}.seed-{seed}.job-{job}.log",
    benchmark:
        "results/{study}/benchmarks/simulate_pretraining/{experiment}/{model}/fold-{fold}.seed-{seed}.job-{job}.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(3000),
        runtime=growing(60),
    params:
        draws=planned(pretraining_plan.draws),
        subset_size=planned(model_plan.subset_size),
        code=code("simulate_pretraining", pretraining_plan.simulation_modules),
    script:
        "../scripts/simulate_pretraining.py"


rule pretrain_model:
    input:
        planned(pretraining_plan.simulated_features),
    output:
        pretraining_plan.PRETRAINED_MODEL,
    log:
        "results/{study}/logs/pretrain_model/{experiment}/{model}/fold-{fold}.seed-{seed}.log",
    benchmark:
        "results/{study}/benchmarks/pretrain_model/{experiment}/{model}/fold-{fold}.seed-{seed}.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(pretraining_plan.minutes),
        gpu=planned(resources.gpus),
        local_gpu=local_gpus,
    params:
        settings=planned(pretraining_plan.settings),
        options=planned(model_plan.training_options),
        code=code("pretrain_model", model_plan.model_modules),
    script:
        "../scripts/pretrain_model.py"
