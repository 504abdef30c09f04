# Simulated statistics, from the engine that the config names.


rule import_published_simulation:
    input:
        rules.download_sim2hw.output,
    output:
        **latency_tables("results/{study}/simulations/{simulation}/published"),
    log:
        "results/{study}/logs/import_published_simulation/{simulation}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        downloads=input_folder,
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
        mem_mb=1000,
        runtime=60,
    params:
        settings=simulation_settings,
        shards=shard_count,
        code=code("simulate_builtin"),
    script:
        "../scripts/simulate_builtin.py"


rule gather_simulation:
    input:
        unpack(simulation_parts),
    output:
        **latency_tables("results/{study}/simulations/{simulation}"),
    log:
        "results/{study}/logs/gather_simulation/{simulation}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        code=code("gather_simulation"),
    script:
        "../scripts/gather_simulation.py"


rule simulate:
    input:
        [
            path
            for study in CONFIG.studies
            for path in expand(
                rules.gather_simulation.output, study=study.name, simulation=study.simulations
            )
        ],
