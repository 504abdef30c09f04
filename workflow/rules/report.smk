# A study's report.


rule write_report:
    input:
        unpack(report_figures),
        metrics=rules.evaluate_predictions.output[0],
        datasets=each_experiment(rules.tabulate_dataset.output),
        coverage=rules.tabulate_coverage.output.targets,
        noise=report_noise,
        claims=report_claims,
        searches=each_search(rules.conclude_search.output.trials),
        splits=each_experiment(rules.split_networks.output),
    output:
        "results/{study}/report.html",
    log:
        "results/{study}/logs/write_report.log",
    wildcard_constraints:
        study=one_of(WHOLE_STUDIES),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        study=study_settings,
        searches=search_names,
        captions=report_captions,
        code=code("write_report"),
    script:
        "../scripts/write_report.py"


rule write_mhnet_report:
    input:
        unpack(report_figures),
        metrics=rules.evaluate_predictions.output[0],
        tables=mhnet_tables,
        searches=each_search(rules.conclude_search.output.trials),
        splits=each_experiment(rules.split_networks.output),
    output:
        "results/{study}/report.html",
    log:
        "results/{study}/logs/write_mhnet_report.log",
    wildcard_constraints:
        study=studies_of("bnnet"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        study=study_settings,
        searches=search_names,
        captions=report_captions,
        code=code("write_mhnet_report"),
    script:
        "../scripts/write_mhnet_report.py"
