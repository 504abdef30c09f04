# Network-calculus bounds, from the engine that the config names.


rule bound_networks:
    input:
        planned(data_plan.network_tables),
    output:
        paths.BOUNDS_PART,
    log:
        "results/{study}/logs/bound_networks{shard}/{job}.log",
    benchmark:
        "results/{study}/benchmarks/bound_networks{shard}/{job}.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(120),
    params:
        settings=planned(data_plan.bound_settings),
        jobs=planned(data_plan.bound_jobs),
        code=code("bound_networks"),
    script:
        "../scripts/bound_networks.py"


rule gather_bounds:
    input:
        planned(data_plan.bound_parts),
    output:
        paths.BOUNDS,
    log:
        "results/{study}/logs/gather_bounds{shard}.log",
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


rule bound_held_out:
    """The bounds that a network-calculus GNN is given, which each fold may have fitted."""
    input:
        models=planned(model_plan.model_files),
        features=planned(model_plan.held_out_features),
        split=paths.SPLIT,
    output:
        data_plan.HELD_OUT_BOUNDS,
    log:
        "results/{study}/logs/bound_held_out/{experiment}/{model}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        folds=planned(model_plan.folds),
        code=code("bound_held_out"),
    script:
        "../scripts/bound_held_out.py"


rule bound:
    input:
        planned(targets.bounds),
