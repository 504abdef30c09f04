# One rule for each figure and table of Sim2HW.


rule tabulate_dataset:
    input:
        features=feature_tables("main"),
        split=rules.split_networks.output,
    output:
        "results/{study}/experiments/{experiment}/dataset_metrics.csv",
    log:
        "results/{study}/logs/tabulate_dataset/{experiment}.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        code=code("tabulate_dataset"),
    script:
        "../scripts/tabulate_dataset.py"


rule plot_hdr:
    input:
        labels="results/{study}/labels/distribution.parquet",
        simulation=featured(rules.gather_simulation.output.distribution),
    output:
        figure_files("hdr"),
    log:
        "results/{study}/logs/plot_hdr.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("hdr"),
        code=code("plot_hdr"),
    script:
        "../scripts/plot_hdr.py"


rule plot_correlation:
    input:
        rules.correlate_statistics.output,
    output:
        figure_files("correlation"),
    log:
        "results/{study}/logs/plot_correlation.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("correlation"),
        code=code("plot_correlation"),
    script:
        "../scripts/plot_correlation.py"


rule plot_error_cdf:
    input:
        featured_predictions,
    output:
        figure_files("error_cdf"),
    log:
        "results/{study}/logs/plot_error_cdf.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("error_cdf"),
        code=code("plot_error_cdf"),
    script:
        "../scripts/plot_error_cdf.py"


rule plot_error_flow_rate:
    input:
        predictions=featured_predictions,
        features=featured(rules.join_features.output),
    output:
        figure_files("error_flow_rate"),
    log:
        "results/{study}/logs/plot_error_flow_rate.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("error_flow_rate"),
        column="rate_bps",
        code=code("plot_error_trend"),
    script:
        "../scripts/plot_error_trend.py"


use rule plot_error_flow_rate as plot_error_link_utilisation with:
    output:
        figure_files("error_link_utilisation"),
    log:
        "results/{study}/logs/plot_error_link_utilisation.log",
    params:
        settings=figure_settings("error_link_utilisation"),
        column="max_link_utilisation",
        code=code("plot_error_trend"),


rule plot_importance:
    input:
        featured(rules.permute_features.output),
    output:
        figure_files("importance"),
    log:
        "results/{study}/logs/plot_importance.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("importance"),
        code=code("plot_importance"),
    script:
        "../scripts/plot_importance.py"


rule plot_scatter_best:
    input:
        featured_predictions,
    output:
        figure_files("scatter_best"),
    log:
        "results/{study}/logs/plot_scatter_best.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("scatter_best"),
        which="best",
        code=code("plot_scatter"),
    script:
        "../scripts/plot_scatter.py"


use rule plot_scatter_best as plot_scatter_worst with:
    output:
        figure_files("scatter_worst"),
    log:
        "results/{study}/logs/plot_scatter_worst.log",
    params:
        settings=figure_settings("scatter_worst"),
        which="worst",
        code=code("plot_scatter"),
