# One rule for each figure and table of the network-calculus paper.


rule plot_example_networks:
    input:
        compared(rules.join_features.output),
    output:
        figure_files("example_networks"),
    log:
        "results/{study}/logs/plot_example_networks.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("example_networks"),
        code=code("plot_example_networks"),
    script:
        "../scripts/plot_example_networks.py"


rule plot_hdr_networks:
    input:
        compared(rules.join_features.output),
    output:
        figure_files("hdr_networks"),
    log:
        "results/{study}/logs/plot_hdr_networks.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("hdr_networks"),
        code=code("plot_hdr_networks"),
    script:
        "../scripts/plot_hdr_networks.py"


rule plot_error_targets:
    input:
        compared_predictions,
    output:
        figure_files("error_targets"),
    log:
        "results/{study}/logs/plot_error_targets.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("error_targets"),
        code=code("plot_error_targets"),
    script:
        "../scripts/plot_error_targets.py"


rule plot_error_flow_length:
    input:
        predictions=compared_predictions,
        features=compared(rules.join_features.output),
    output:
        figure_files("error_flow_length"),
    log:
        "results/{study}/logs/plot_error_flow_length.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("error_flow_length"),
        counted="hops",
        code=code("plot_error_size"),
    script:
        "../scripts/plot_error_size.py"


use rule plot_error_flow_length as plot_error_flow_count with:
    output:
        figure_files("error_flow_count"),
    log:
        "results/{study}/logs/plot_error_flow_count.log",
    params:
        settings=figure_settings("error_flow_count"),
        counted="flows",
        code=code("plot_error_size"),


use rule plot_error_flow_length as plot_error_egress_interfaces with:
    output:
        figure_files("error_egress_interfaces"),
    log:
        "results/{study}/logs/plot_error_egress_interfaces.log",
    params:
        settings=figure_settings("error_egress_interfaces"),
        counted="interfaces",
        code=code("plot_error_size"),


rule plot_attribution:
    input:
        compared(rules.attribute_features.output),
    output:
        figure_files("attribution"),
    log:
        "results/{study}/logs/plot_attribution.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("attribution"),
        code=code("plot_attribution"),
    script:
        "../scripts/plot_attribution.py"


rule plot_tfa_sfa:
    input:
        compared(rules.join_features.output),
    output:
        figure_files("tfa_sfa"),
    log:
        "results/{study}/logs/plot_tfa_sfa.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("tfa_sfa"),
        code=code("plot_tfa_sfa"),
    script:
        "../scripts/plot_tfa_sfa.py"


rule check_claims:
    input:
        predictions=compared_predictions,
        bounds=rules.gather_bounds.output[0],
    output:
        "results/{study}/claims.csv",
    log:
        "results/{study}/logs/check_claims.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        code=code("check_claims"),
    script:
        "../scripts/check_claims.py"
