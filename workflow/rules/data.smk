# Networks and labels. Downloads and measurements have no code hash, so that no edit or upgrade repeats them.


rule download_sim2hw:
    output:
        SIM2HW.files,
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
        sha256=SIM2HW.sha256,
        command=unrecorded_command(costly_plan.download),
    shell:
        "{params.command} {log:q}"


rule download_bnnet_samples:
    output:
        directory("results/downloads/{source}"),
    log:
        "results/downloads/{source}.log",
    wildcard_constraints:
        source=one_of([*BNNET_SAMPLES, ROUTERS.name]),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(60),
    params:
        address=planned(costly_plan.download_address),
        command=unrecorded_command(costly_plan.download),
    shell:
        "{params.command} {log:q}"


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
        address=planned(costly_plan.download_address),
        command=unrecorded_command(costly_plan.download),
    shell:
        "{params.command} {log:q}"


rule download_raw_hvnet:
    """It keeps an output that exists."""
    output:
        update(RAW_HVNET),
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
        command=unrecorded_command(costly_plan.reduce_raw_hvnet),
    shell:
        "{params.command} {log:q}"


rule measure_network:
    """It takes every core, so no other job runs beside it."""
    output:
        costly_plan.MEASUREMENT,
    log:
        "results/{study}/logs/measure_network/{network}.{repeat}.log",
    wildcard_constraints:
        repeat="0|1|2",
    retries: 2
    localrule: True
    conda:
        ENVIRONMENT
    threads: workflow.cores
    resources:
        mem_mb=growing(1000),
        runtime=growing(20),
    params:
        settings=planned(costly_plan.measurement_settings),
        generator=GENERATOR_VERSION,
        command=unrecorded_command(costly_plan.measure),
    shell:
        "{params.command} {log:q}"


for kind, dataset in DATASET_KINDS.items():

    rule:
        name:
            f"import_{kind.replace('-', '_')}"
        input:
            planned(data_plan.shard_sources),
        output:
            **paths.shard_files(dataset),
        log:
            paths.import_log(kind, dataset),
        wildcard_constraints:
            study=one_of(study.name for study in CONFIG.studies if study.dataset.kind == kind),
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=growing(3000),
            runtime=growing(data_plan.shard_minutes),
        params:
            shard=planned(data_plan.shard_settings),
            own_data=planned(data_plan.own_data_hash),
            code=code("import_shard", data_plan.dataset_modules),
        script:
            "../scripts/import_shard.py"


rule data:
    input:
        planned(targets.data),
