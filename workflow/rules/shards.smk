# A bnnet data set: downloaded or generated, then described or simulated, all shard by shard.


rule download_bnnet_samples:
    """It has no code hash: only another commit repeats a download."""
    output:
        directory("results/downloads/{source}"),
    log:
        "results/downloads/{source}.log",
    wildcard_constraints:
        source=one_of(BNNET_SAMPLES),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(60),
    params:
        address=download_address,
    script:
        "../scripts/download_bnnet_samples.py"


rule download_bnnet_zip:
    output:
        directory("results/downloads/{source}/unpacked"),
    log:
        "results/downloads/{source}.log",
    wildcard_constraints:
        source=one_of(BNNET_ZIPS),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(720),
    params:
        address=download_address,
    script:
        "../scripts/download_bnnet_zip.py"


rule import_shard:
    input:
        part_folder,
    output:
        shard_tables("imported"),
    log:
        "results/{study}/logs/import_shard/{part}/{shard}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(3000),
        runtime=growing(30),
    params:
        part=part_settings,
        data=part_data_hash,
        code=code("import_shard"),
    script:
        "../scripts/import_shard.py"


rule generate_shard:
    output:
        shard_tables("generated"),
    log:
        "results/{study}/logs/generate_shard/{part}/{shard}.log",
    benchmark:
        "results/{study}/benchmarks/generate_shard/{part}/{shard}.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(3000),
        runtime=growing(60),
    params:
        part=part_settings,
        code=code("generate_shard"),
    script:
        "../scripts/generate_shard.py"


rule describe_shard:
    input:
        unpack(shard_inputs),
    output:
        feature_tables(NO_SIMULATION, "{part}/{shard}"),
    log:
        "results/{study}/logs/describe_shard/{part}/{shard}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(3000),
        runtime=growing(10),
    params:
        code=code("describe_shard"),
    script:
        "../scripts/describe_shard.py"


rule simulate_shard:
    input:
        unpack(shard_inputs),
    output:
        feature_tables("{simulation}", "{part}/{shard}"),
    log:
        "results/{study}/logs/simulate_shard/{simulation}/{part}/{shard}.log",
    benchmark:
        "results/{study}/benchmarks/simulate_shard/{simulation}/{part}/{shard}.tsv"
    wildcard_constraints:
        simulation=f"(?!{NO_SIMULATION}/){NAME_PATTERN}",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(3000),
        runtime=growing(60),
    params:
        settings=simulation_settings,
        code=code("simulate_shard"),
    script:
        "../scripts/simulate_shard.py"
