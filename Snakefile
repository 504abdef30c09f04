from snakemake.utils import min_version

min_version("9.27")


configfile: f"{workflow.basedir}/config/config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/common_learning.smk"
include: "workflow/rules/common_figures.smk"
include: "workflow/rules/common_resources.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/measure.smk"
include: "workflow/rules/simulate.smk"
include: "workflow/rules/bounds.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/shards.smk"
include: "workflow/rules/learning.smk"
include: "workflow/rules/search.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/intervals.smk"
include: "workflow/rules/bounds_figures.smk"
include: "workflow/rules/mhnet_figures.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        expand(rules.write_report.output, study=STUDIES),
        expand(rules.record_provenance.output, study=STUDIES),
        every_export(),
