from snakemake.utils import min_version

min_version("9.27")
GIVEN_KEYS = set(config)


configfile: f"{workflow.basedir}/config/config.yaml"


# A scorecard runs beside the studies of the other given files, but not beside the default ones.
if "scorecard" in GIVEN_KEYS and "studies" not in GIVEN_KEYS:
    config["studies"] = []


include: "workflow/rules/common.smk"
include: "workflow/rules/job_server.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/simulate.smk"
include: "workflow/rules/bounds.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/pretrain.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/search.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/scorecard.smk"


rule all:
    default_target: True
    input:
        planned(targets.everything),
