# Networks and labels: downloaded, or generated.


rule download_sim2hw:
    """It has no code hash: only other checksums repeat a download."""
    output:
        [f"results/downloads/sim2hw/{path}" for path in SIM2HW.sha256],
    log:
        "results/downloads/sim2hw.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(30),
    params:
        folder=output_folder,
        sha256=SIM2HW.sha256,
    script:
        "../scripts/download_sim2hw.py"


rule import_hvnet:
    input:
        downloads=rules.download_sim2hw.output,
    output:
        network_tables("left_out", "gamma"),
    log:
        "results/{study}/logs/import_hvnet.log",
    wildcard_constraints:
        study=studies_of("hvnet"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        downloads=downloads_folder,
        networks=dataset_networks,
        code=code("import_hvnet"),
    script:
        "../scripts/import_hvnet.py"


rule import_hvnet_labels:
    input:
        networks="results/{study}/tables/networks.parquet",
        downloads=rules.download_sim2hw.output,
    output:
        **latency_tables("results/{study}/labels"),
    log:
        "results/{study}/logs/import_hvnet_labels.log",
    wildcard_constraints:
        study=studies_of("hvnet"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        downloads=downloads_folder,
        origin="hvnet",
        code=code("import_published"),
    script:
        "../scripts/import_published.py"


rule download_raw_hvnet:
    """It has no code hash and keeps an output that exists, so nothing repeats a download."""
    output:
        update("results/downloads/hvnet/{network}.parquet"),
    log:
        "results/downloads/hvnet/{network}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(240),
    params:
        # A file from before this param gets one more job, which reduces its packets again if they are here.
        gap_order="time",
    script:
        "../scripts/download_raw_hvnet.py"


rule import_raw_hvnet:
    input:
        downloads=rules.download_sim2hw.output,
        reduced=reduced_raw_hvnet,
    output:
        network_tables("left_out", "gamma"),
    log:
        "results/{study}/logs/import_raw_hvnet.log",
    wildcard_constraints:
        study=studies_of("hvnet-raw"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        downloads=downloads_folder,
        code=code("import_raw_hvnet"),
    script:
        "../scripts/import_raw_hvnet.py"


rule tabulate_raw_labels:
    input:
        networks="results/{study}/tables/networks.parquet",
        reduced=reduced_raw_hvnet,
    output:
        **latency_tables("results/{study}/labels"),
    log:
        "results/{study}/logs/tabulate_raw_labels.log",
    wildcard_constraints:
        study=studies_of("hvnet-raw"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        code=code("tabulate_raw_labels"),
    script:
        "../scripts/tabulate_raw_labels.py"


rule generate_networks:
    output:
        network_tables("left_out"),
    log:
        "results/{study}/logs/generate_networks.log",
    wildcard_constraints:
        study=studies_of("generated"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        dataset=dataset_settings,
        code=code("generate_networks"),
    script:
        "../scripts/generate_networks.py"


rule synthesize_labels:
    input:
        network_tables(),
    output:
        **latency_tables("results/{study}/labels"),
    log:
        "results/{study}/logs/synthesize_labels.log",
    wildcard_constraints:
        study=studies_of("generated"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(60),
    params:
        settings=label_settings,
        code=code("synthesize_labels"),
    script:
        "../scripts/synthesize_labels.py"


rule import_own:
    input:
        own_files,
    output:
        network_tables("left_out"),
        **latency_tables("results/{study}/labels"),
    log:
        "results/{study}/logs/import_own.log",
    wildcard_constraints:
        study=studies_of("own"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(60),
    params:
        dataset=dataset_settings,
        data=own_data_hash,
        code=code("import_own"),
    script:
        "../scripts/import_own.py"


rule data:
    input:
        expand([*network_tables(), "results/{study}/labels/statistics.parquet"], study=WHOLE_STUDIES),
        every_shard,
