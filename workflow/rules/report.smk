# A rule for each figure of the registry, the study's tables and report, and the record of what made it.

from hopcast.pipeline import figure_plan

with plain_errors():
    figure_plan.check_choices(CONFIG)


for figure, entry in FIGURES.items():

    rule:
        name:
            f"plot_{figure}"
        input:
            unpack(planned(figure_plan.figure_files, figure)),
        output:
            figure_plan.files_beside_png(figure, CONFIG),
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
            drawing=planned(figure_plan.drawing, figure),
            caption=entry.caption,
            code=code("plot", partial(figure_plan.figure_modules, figure)),
        script:
            "../scripts/plot.py"


# Each study has other tables, and a rule's outputs cannot depend on its wildcards.
for study_job in Job(CONFIG).each_study():

    rule:
        name:
            f"write_tables_{study_job.study.name}"
        input:
            **report_plan.table_inputs(study_job),
        output:
            report_plan.table_files(study_job),
        log:
            f"results/{study_job.study.name}/logs/write_tables.log",
        group:
            "report"
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=growing(1000),
            runtime=growing(10),
        params:
            study=report_plan.study_settings(study_job),
            searches=report_plan.searches(study_job),
            code=code("write_tables"),
        script:
            "../scripts/write_tables.py"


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
        searches=planned(report_plan.searches),
        tables=planned(report_plan.table_keys),
        figures=planned(figure_plan.report_figures),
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
