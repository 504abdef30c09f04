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
        mem_mb=500,
        runtime=30,
    params:
        folder=output_folder,
        sha256=SIM2HW.sha256,
    script:
        "../scripts/download_sim2hw.py"


rule import_hvnet:
    input:
        rules.download_sim2hw.output,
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
        mem_mb=1000,
        runtime=10,
    params:
        downloads=input_folder,
        dataset=dataset_settings,
        code=code("import_hvnet"),
    script:
        "../scripts/import_hvnet.py"


rule import_hvnet_labels:
    input:
        rules.download_sim2hw.output,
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
        mem_mb=1000,
        runtime=10,
    params:
        downloads=input_folder,
        origin="hvnet",
        code=code("import_published"),
    script:
        "../scripts/import_published.py"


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
        mem_mb=1000,
        runtime=10,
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
        mem_mb=1000,
        runtime=60,
    params:
        settings=label_settings,
        code=code("synthesize_labels"),
    script:
        "../scripts/synthesize_labels.py"


rule data:
    input:
        expand([*network_tables(), "results/{study}/labels/statistics.parquet"], study=STUDIES),
