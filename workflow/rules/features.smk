# The tables that models see.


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
