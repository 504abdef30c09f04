# The testbed data set: measured on this machine, or as it comes with the package.


rule measure_network:
    """It takes every core, so no other job runs beside it. Of the code, only the generator repeats it."""
    output:
        "results/{study}/measurements/{network}.{repeat}.parquet",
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
        settings=measurement_settings,
        generator=sha256((PACKAGE / "network" / "generate.py").read_bytes()).hexdigest(),
    script:
        "../scripts/measure_network.py"


rule tabulate_testbed:
    input:
        measurements,
    output:
        TESTBED_TABLES,
    log:
        "results/{study}/logs/tabulate_testbed.log",
    wildcard_constraints:
        study=studies_of("testbed"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=measuring_settings,
        code=code("tabulate_testbed"),
    script:
        "../scripts/tabulate_testbed.py"


rule copy_testbed:
    input:
        [PACKAGE / "shipped" / "testbed" / Path(path).name for path in TESTBED_TABLES],
    output:
        TESTBED_TABLES,
    log:
        "results/{study}/logs/copy_testbed.log",
    wildcard_constraints:
        study=studies_of("stored-testbed"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    script:
        "../scripts/copy_testbed.py"


rule tabulate_noise:
    input:
        TESTBED_TABLES[-3:],
    output:
        "results/{study}/noise.csv",
    log:
        "results/{study}/logs/tabulate_noise.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        targets=study_targets,
        code=code("tabulate_noise"),
    script:
        "../scripts/tabulate_noise.py"
