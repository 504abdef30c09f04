# The feature tables, and what they say about the data.


rule join_features:
    input:
        networks=network_tables(),
        simulation=rules.gather_simulation.output.statistics,
        bounds=rules.gather_bounds.output[0],
        labels="results/{study}/labels/statistics.parquet",
    output:
        feature_tables("{simulation}"),
    log:
        "results/{study}/logs/join_features/{simulation}.log",
    group:
        "features"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        sim_rate_bps=simulated_link_rate,
        code=code("join_features"),
    script:
        "../scripts/join_features.py"


rule correlate_statistics:
    input:
        featured(rules.join_features.output),
    output:
        "results/{study}/correlations.csv",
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


rule features:
    input:
        expand(feature_tables("main"), study=WHOLE_STUDIES),
        every_shard_feature,
