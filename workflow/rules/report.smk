# A rule for each figure of the registry, the study's report, and the record of what made it.


for figure, entry in FIGURES.items():

    rule:
        name:
            f"plot_{figure}"
        input:
            unpack(planned(report_plan.figure_files, figure)),
        output:
            paths.figure_file(figure, "pdf"),
            report(paths.figure_file(figure, "png"), caption="../report/caption.rst", category="{study}"),
        log:
            f"results/{{study}}/logs/plot_{figure}.log",
        group:
            "report"
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=growing(1000),
            runtime=growing(10),
        params:
            drawing=planned(report_plan.drawing, figure),
            caption=entry.caption,
            code=code("plot", partial(report_plan.figure_modules, figure)),
        script:
            "../scripts/plot.py"


rule write_report:
    input:
        unpack(planned(report_plan.report_inputs)),
    output:
        paths.REPORT,
    log:
        "results/{study}/logs/write_report.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        study=planned(report_plan.study_settings),
        searches=planned(search_plan.search_names),
        figures=planned(report_plan.report_figures),
        code=code("write_report"),
    script:
        "../scripts/write_report.py"


rule record_provenance:
    input:
        planned(report_plan.provenance_files),
    output:
        paths.PROVENANCE,
    log:
        "results/{study}/logs/record_provenance.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        study=planned(report_plan.study_settings),
        device=CONFIG.training.device,
        features=planned(report_plan.offered_features),
        code=code("record_provenance"),
    script:
        "../scripts/record_provenance.py"
