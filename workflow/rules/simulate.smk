# Simulated statistics, from the engine that the config names.


rule import_published_simulation:
    input:
        networks=planned(data_plan.network_tables),
        downloads=SIM2HW.files,
    output:
        **paths.PUBLISHED_RUN,
    log:
        "results/{study}/logs/import_published_simulation/{simulation}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        code=code("import_published"),
    script:
        "../scripts/import_published.py"


rule simulate_builtin:
    input:
        planned(data_plan.network_tables),
    output:
        **paths.BUILTIN_RUN,
    log:
        "results/{study}/logs/simulate_builtin/{simulation}{shard}/{job}.log",
    benchmark:
        "results/{study}/benchmarks/simulate_builtin/{simulation}{shard}/{job}.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(60),
    params:
        settings=planned(data_plan.simulation_settings),
        jobs=planned(data_plan.simulation_jobs),
        code=code("simulate_builtin"),
    script:
        "../scripts/simulate_builtin.py"


checkpoint write_omnet_models:
    """A checkpoint, so that the runs are planned after the text is known, and only where it changed."""
    input:
        planned(data_plan.network_tables),
    output:
        directory(paths.OMNET_MODELS),
    log:
        "results/{study}/logs/write_omnet_models/{simulation}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=planned(data_plan.simulation_settings),
        code=code("write_omnet_models"),
    script:
        "../scripts/write_omnet_models.py"


rule run_omnet:
    """It has no code hash, and keeps an output that came from the same text."""
    input:
        paths.OMNET_MODEL_FILES,
    output:
        update(paths.OMNET_RUN),
    log:
        "results/{study}/logs/run_omnet/{simulation}/{network}.log",
    benchmark:
        "results/{study}/benchmarks/run_omnet/{simulation}/{network}.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(360),
    params:
        command=unrecorded_command(costly_plan.run_omnet),
    shell:
        "{params.command} {log:q}"


rule tabulate_omnet:
    input:
        networks=planned(data_plan.network_tables),
        runs=omnet_runs,
    output:
        **paths.OMNET_TABLES,
    log:
        "results/{study}/logs/tabulate_omnet/{simulation}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=planned(data_plan.simulation_settings),
        code=code("tabulate_omnet"),
    script:
        "../scripts/tabulate_omnet.py"


rule gather_simulation:
    input:
        unpack(planned(data_plan.simulation_parts)),
    output:
        **paths.SIMULATED,
    log:
        "results/{study}/logs/gather_simulation/{simulation}{shard}.log",
    group:
        "features"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        code=code("gather_simulation"),
    script:
        "../scripts/gather_simulation.py"


rule simulate:
    input:
        planned(targets.simulations),
