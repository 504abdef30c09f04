# The scorecard of the three papers.

from hopcast.pipeline import scorecard_plan


rule judge_papers:
    input:
        planned(scorecard_plan.result_files),
    output:
        sheets=scorecard_plan.SHEETS,
        table=scorecard_plan.TABLE,
        paper_tables=scorecard_plan.PAPER_TABLES,
    log:
        "results/papers/logs/judge_papers.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory_for_predictions,
        runtime=growing(10),
    params:
        runs=planned(scorecard_plan.runs),
        config_files=planned(scorecard_plan.config_files),
        code=code("judge_papers"),
    script:
        "../scripts/judge_papers.py"


rule write_scorecard:
    input:
        sheets=rules.judge_papers.output.sheets,
        figures=planned(scorecard_plan.figure_files),
    output:
        scorecard_plan.PAGE,
    log:
        "results/papers/logs/write_scorecard.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        pictures=planned(scorecard_plan.pictures),
        code=code("write_scorecard"),
    script:
        "../scripts/write_scorecard.py"
