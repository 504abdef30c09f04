# The tables of the three papers, and the noise floor.


rule tabulate_dataset:
    input:
        features=planned(report_plan.dataset_features),
        split=paths.SPLIT,
    output:
        paths.DATASET_METRICS,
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


rule correlate_statistics:
    input:
        planned(report_plan.correlated_features),
    output:
        paths.CORRELATIONS,
    log:
        "results/{study}/logs/correlate_statistics.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        code=code("correlate_statistics"),
    script:
        "../scripts/correlate_statistics.py"


rule tabulate_noise:
    input:
        unpack(planned(report_plan.noise_inputs)),
    output:
        paths.NOISE,
    log:
        "results/{study}/logs/tabulate_noise.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        targets=planned(report_plan.study_targets),
        code=code("tabulate_noise"),
    script:
        "../scripts/tabulate_noise.py"


rule check_claims:
    input:
        unpack(planned(report_plan.claim_inputs)),
    output:
        paths.CLAIMS,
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


rule tabulate_r_squared:
    input:
        paths.METRICS,
    output:
        paths.mhnet_table("r_squared"),
    log:
        "results/{study}/logs/tabulate_r_squared.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        models=planned(report_plan.mhnet_names),
        code=code("tabulate_r_squared"),
    script:
        "../scripts/tabulate_r_squared.py"


for quantity in ("flops", "parameters", "activations"):

    rule:
        name:
            f"tabulate_{quantity}"
        output:
            paths.mhnet_table(quantity),
        log:
            f"results/{{study}}/logs/tabulate_{quantity}.log",
        group:
            "report"
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=growing(1000),
            runtime=growing(10),
        params:
            sizes=planned(report_plan.mhnet_sizes),
            quantity=quantity,
            code=code("tabulate_complexity"),
        script:
            "../scripts/tabulate_complexity.py"


rule tabulate_interpretation:
    input:
        planned(report_plan.mhnet_interpretations),
    output:
        paths.mhnet_table("interpretation"),
    log:
        "results/{study}/logs/tabulate_interpretation.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        models=planned(report_plan.mhnet_names),
        code=code("tabulate_interpretation"),
    script:
        "../scripts/tabulate_interpretation.py"


rule tabulate_balance:
    input:
        paths.PREDICTIONS,
    output:
        paths.mhnet_table("balance"),
    log:
        "results/{study}/logs/tabulate_balance.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory_for_predictions,
        runtime=growing(10),
    params:
        pairs=planned(report_plan.balance_pairs),
        code=code("tabulate_balance"),
    script:
        "../scripts/tabulate_balance.py"


rule measure_costs:
    output:
        paths.mhnet_table("costs"),
    log:
        "results/{study}/logs/measure_costs.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        sizes=planned(report_plan.mhnet_sizes),
        code=code("measure_costs"),
    script:
        "../scripts/measure_costs.py"
