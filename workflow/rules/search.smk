# A search for a model's settings: rounds of trials, each round proposed from the earlier ones.


rule propose_trials:
    input:
        planned(search_plan.earlier_trials),
    output:
        paths.ROUND,
    log:
        "results/{study}/logs/propose_trials/{experiment}/{model}/fold-{fold}{draw}.round-{round}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        search=planned(search_plan.round_settings),
        has_nni=find_spec("nni") is not None,
        code=code("propose_trials"),
    script:
        "../scripts/propose_trials.py"


rule run_trial:
    input:
        round=planned(search_plan.round_of_trial),
        features=planned(model_plan.training_features),
        split=paths.SPLIT,
        start=planned(pretraining_plan.start_model),
        checked=planned(leak_plan.checked),
        calibrated=planned(model_plan.equipment_model),
    output:
        paths.TRIAL,
    log:
        "results/{study}/logs/run_trial/{experiment}/{model}/fold-{fold}{draw}.trial-{trial}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(resources.training_minutes),
        gpu=planned(resources.gpus),
        local_gpu=local_gpus,
    params:
        settings=planned(search_plan.trial_settings),
        seed=planned(search_plan.trial_seed),
        subset_size=planned(model_plan.subset_size),
        options=planned(model_plan.training_options),
        own_files=planned(model_plan.own_file_hashes),
        code=code("run_trial", model_plan.model_modules),
    script:
        "../scripts/run_trial.py"


rule conclude_search:
    input:
        trials=planned(search_plan.all_trials),
        features=planned(model_plan.training_features),
    output:
        best=paths.BEST_TRIAL,
        trials=paths.TRIALS,
        table=paths.TRIALS_TABLE,
    log:
        "results/{study}/logs/conclude_search/{experiment}/{model}/fold-{fold}{draw}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        startup_trials=planned(search_plan.startup_trials),
        code=code("conclude_search"),
    script:
        "../scripts/conclude_search.py"
