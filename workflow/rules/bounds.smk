# Network-calculus bounds, from the engine that the config names.


rule bound_networks:
    input:
        network_tables(),
    output:
        "results/{study}/bounds/{shard}.parquet",
    log:
        "results/{study}/logs/bound_networks/{shard}.log",
    benchmark:
        "results/{study}/benchmarks/bound_networks/{shard}.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(120),
    params:
        settings=bound_settings,
        shards=bound_shard_count,
        code=code("bound_networks"),
    script:
        "../scripts/bound_networks.py"


rule gather_bounds:
    input:
        bound_parts,
    output:
        "results/{study}/bounds.parquet",
    log:
        "results/{study}/logs/gather_bounds.log",
    group:
        "features"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        code=code("gather_bounds"),
    script:
        "../scripts/gather_bounds.py"


rule bound:
    input:
        expand(rules.gather_bounds.output, study=WHOLE_STUDIES),
