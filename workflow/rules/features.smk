# The tables that models see.

from snakemake.jobs import Job as SnakemakeJob


def let_checksums_stand_for_tables():
    """A job that asks for a shard's checksums reads all its tables, so a deleted one is built again."""
    missing_among = SnakemakeJob.missing_output

    async def missing_output(job, requested):
        missing = [file async for file in missing_among(job, requested)]
        if not missing and job.rule.name == "build_features" and job.output.checksums in requested:
            missing = [file async for file in missing_among(job, job.output)]
        for file in missing:
            yield file

    SnakemakeJob.missing_output = missing_output


let_checksums_stand_for_tables()


rule build_features:
    input:
        unpack(planned(data_plan.feature_inputs)),
    output:
        tables=paths.FEATURES,
        checksums=paths.FEATURE_CHECKSUMS,
    log:
        "results/{study}/logs/build_features/{features}{shard}.log",
    group:
        "features"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(3000),
        runtime=growing(60),
    params:
        recipe=planned(data_plan.recipe_settings),
        code=code("build_features", data_plan.recipe_modules),
    script:
        "../scripts/build_features.py"


rule features:
    input:
        planned(targets.features),
