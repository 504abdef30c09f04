# A search for a model's settings: rounds of trials, each round proposed from the earlier ones.


rule propose_trials:
    input:
        earlier_trials,
    output:
        "results/{study}/experiments/{experiment}/{model}/search/fold-{fold}/round-{round}.json",
    log:
        "results/{study}/logs/propose_trials/{experiment}/{model}/fold-{fold}.round-{round}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        search=search_settings,
        has_nni=find_spec("nni") is not None,
        code=code("propose_trials"),
    script:
        "../scripts/propose_trials.py"


rule run_trial:
    input:
        round=round_of_trial,
        features=training_features,
        split=rules.split_networks.output[0],
        start=start_model,
    output:
        "results/{study}/experiments/{experiment}/{model}/search/fold-{fold}/trial-{trial}.json",
    log:
        "results/{study}/logs/run_trial/{experiment}/{model}/fold-{fold}.trial-{trial}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=training_minutes,
        gpu=training_gpus,
        local_gpu=local_gpus,
    params:
        settings=trial_settings,
        targets=experiment_targets,
        seed=trial_seed,
        measured_only=has_own_data,
        start=start_file_hash,
        device=training_device,
        code=model_code("run_trial"),
    script:
        "../scripts/run_trial.py"


rule conclude_search:
    input:
        trials=all_trials,
        features=training_features,
    output:
        best="results/{study}/experiments/{experiment}/{model}/search/fold-{fold}/best.json",
        trials="results/{study}/experiments/{experiment}/{model}/search/fold-{fold}/trials.json",
        table="results/{study}/experiments/{experiment}/{model}/search/fold-{fold}/trials.csv",
    log:
        "results/{study}/logs/conclude_search/{experiment}/{model}/fold-{fold}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        startup_trials=startup_trials,
        code=code("conclude_search"),
    script:
        "../scripts/conclude_search.py"


rule plot_search:
    input:
        each_search(rules.conclude_search.output.table),
    output:
        figure_files("search"),
    log:
        "results/{study}/logs/plot_search.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("search"),
        searches=search_names,
        code=code("plot_search"),
    script:
        "../scripts/plot_search.py"
