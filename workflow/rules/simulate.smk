# Simulated statistics, from the engine that the config names.


rule import_published_simulation:
    input:
        networks="results/{study}/tables/networks.parquet",
        downloads=rules.download_sim2hw.output,
    output:
        **latency_tables("results/{study}/simulations/{simulation}/published"),
    log:
        "results/{study}/logs/import_published_simulation/{simulation}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        downloads=downloads_folder,
        origin="omnet",
        code=code("import_published"),
    script:
        "../scripts/import_published.py"


rule simulate_builtin:
    input:
        network_tables(),
    output:
        **latency_tables("results/{study}/simulations/{simulation}/builtin/{shard}"),
    log:
        "results/{study}/logs/simulate_builtin/{simulation}/{shard}.log",
    benchmark:
        "results/{study}/benchmarks/simulate_builtin/{simulation}/{shard}.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(60),
    params:
        settings=simulation_settings,
        shards=shard_count,
        code=code("simulate_builtin"),
    script:
        "../scripts/simulate_builtin.py"


checkpoint write_omnet_models:
    """A checkpoint, so that the runs are planned after the text is known, and only where it changed."""
    input:
        network_tables(),
    output:
        directory("results/{study}/simulations/{simulation}/omnet/models"),
    log:
        "results/{study}/logs/write_omnet_models/{simulation}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=simulation_settings,
        code=code("write_omnet_models"),
    script:
        "../scripts/write_omnet_models.py"


rule run_omnet:
    """It has no code hash, and keeps an output that came from the same text."""
    input:
        "results/{study}/simulations/{simulation}/omnet/models/{network}/network.ned",
        "results/{study}/simulations/{simulation}/omnet/models/{network}/omnetpp.ini",
    output:
        update("results/{study}/simulations/{simulation}/omnet/runs/{network}.parquet"),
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
    script:
        "../scripts/run_omnet.py"


rule tabulate_omnet:
    input:
        networks=network_tables(),
        runs=omnet_runs,
    output:
        **latency_tables("results/{study}/simulations/{simulation}/omnet"),
    log:
        "results/{study}/logs/tabulate_omnet/{simulation}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=simulation_settings,
        code=code("tabulate_omnet"),
    script:
        "../scripts/tabulate_omnet.py"


rule gather_simulation:
    input:
        unpack(simulation_parts),
    output:
        **latency_tables("results/{study}/simulations/{simulation}"),
    log:
        "results/{study}/logs/gather_simulation/{simulation}.log",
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
        [
            path
            for study in map(CONFIG.study, WHOLE_STUDIES)
            for path in expand(
                rules.gather_simulation.output, study=study.name, simulation=study.simulations
            )
        ],
