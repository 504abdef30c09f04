# A study's report, and the record of what made it.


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
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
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
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        study=study_settings,
        searches=search_names,
        captions=report_captions,
        code=code("write_mhnet_report"),
    script:
        "../scripts/write_mhnet_report.py"


rule record_provenance:
    input:
        study_data,
        rules.gather_predictions.output[0],
    output:
        "results/{study}/provenance.json",
    log:
        "results/{study}/logs/record_provenance.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        study=study_settings,
        device=CONFIG.training.device,
        code=code("record_provenance"),
    script:
        "../scripts/record_provenance.py"
