# The intervals, the probes and the inputs of model hopcast.


rule tabulate_coverage:
    input:
        rules.gather_predictions.output[0],
    output:
        targets="results/{study}/coverage.csv",
        networks="results/{study}/coverage_by_network.csv",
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


rule plot_coverage:
    input:
        rules.tabulate_coverage.output,
    output:
        figure_files("coverage"),
    log:
        "results/{study}/logs/plot_coverage.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("coverage"),
        names=most_tested_hopcast,
        code=code("plot_coverage"),
    script:
        "../scripts/plot_coverage.py"


rule sweep_probes:
    input:
        models=model_files,
        features=test_features,
        split=rules.split_networks.output[0],
    output:
        "results/{study}/experiments/{experiment}/{model}/probes.csv",
    log:
        "results/{study}/logs/sweep_probes/{experiment}/{model}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        counts=probe_counts,
        code=model_code("sweep_probes"),
    script:
        "../scripts/sweep_probes.py"


rule plot_probes:
    input:
        first_hopcast(rules.sweep_probes.output),
    output:
        figure_files("probes"),
    log:
        "results/{study}/logs/plot_probes.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("probes"),
        code=code("plot_probes"),
    script:
        "../scripts/plot_probes.py"


use rule plot_importance as plot_input_worth with:
    input:
        first_hopcast(rules.permute_features.output),
    output:
        figure_files("input_worth"),
    log:
        "results/{study}/logs/plot_input_worth.log",
    params:
        settings=figure_settings("input_worth"),
        code=code("plot_importance"),
