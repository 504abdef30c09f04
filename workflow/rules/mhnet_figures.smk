# One rule for each table and figure of the MHNet paper.


rule tabulate_r_squared:
    input:
        rules.evaluate_predictions.output[0],
    output:
        "results/{study}/mhnet/r_squared.csv",
    log:
        "results/{study}/logs/tabulate_r_squared.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        models=mhnet_names,
        code=code("tabulate_r_squared"),
    script:
        "../scripts/tabulate_r_squared.py"


rule tabulate_flops:
    output:
        "results/{study}/mhnet/flops.csv",
    log:
        "results/{study}/logs/tabulate_flops.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        sizes=mhnet_sizes,
        quantity="flops",
        code=code("tabulate_complexity"),
    script:
        "../scripts/tabulate_complexity.py"


use rule tabulate_flops as tabulate_parameters with:
    output:
        "results/{study}/mhnet/parameters.csv",
    log:
        "results/{study}/logs/tabulate_parameters.log",
    params:
        sizes=mhnet_sizes,
        quantity="parameters",
        code=code("tabulate_complexity"),


use rule tabulate_flops as tabulate_activations with:
    output:
        "results/{study}/mhnet/activations.csv",
    log:
        "results/{study}/logs/tabulate_activations.log",
    params:
        sizes=mhnet_sizes,
        quantity="activations",
        code=code("tabulate_complexity"),


rule tabulate_interpretation:
    input:
        mhnet_interpretations,
    output:
        "results/{study}/mhnet/interpretation.csv",
    log:
        "results/{study}/logs/tabulate_interpretation.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        models=mhnet_names,
        code=code("tabulate_interpretation"),
    script:
        "../scripts/tabulate_interpretation.py"


rule tabulate_balance:
    input:
        rules.gather_predictions.output[0],
    output:
        "results/{study}/mhnet/balance.csv",
    log:
        "results/{study}/logs/tabulate_balance.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory_for_predictions,
        runtime=growing(10),
    params:
        pairs=balance_pairs,
        code=code("tabulate_balance"),
    script:
        "../scripts/tabulate_balance.py"


rule measure_costs:
    output:
        "results/{study}/mhnet/costs.csv",
    log:
        "results/{study}/logs/measure_costs.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        sizes=mhnet_sizes,
        code=code("measure_costs", "hopcast.models.routenet_fermi"),
    script:
        "../scripts/measure_costs.py"


rule plot_delay_error:
    input:
        rules.evaluate_predictions.output[0],
    output:
        figure_files("delay_error"),
    log:
        "results/{study}/logs/plot_delay_error.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("delay_error"),
        target=ERROR_FIGURES["delay_error"],
        code=code("plot_model_errors"),
    script:
        "../scripts/plot_model_errors.py"


use rule plot_delay_error as plot_jitter_error with:
    output:
        figure_files("jitter_error"),
    log:
        "results/{study}/logs/plot_jitter_error.log",
    params:
        settings=figure_settings("jitter_error"),
        target=ERROR_FIGURES["jitter_error"],
        code=code("plot_model_errors"),


use rule plot_delay_error as plot_loss_error with:
    output:
        figure_files("loss_error"),
    log:
        "results/{study}/logs/plot_loss_error.log",
    params:
        settings=figure_settings("loss_error"),
        target=ERROR_FIGURES["loss_error"],
        code=code("plot_model_errors"),


rule plot_flops:
    input:
        rules.tabulate_flops.output[0],
    output:
        figure_files("flops"),
    log:
        "results/{study}/logs/plot_flops.log",
    group:
        "report"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=figure_settings("flops"),
        name="flops",
        code=code("plot_costs"),
    script:
        "../scripts/plot_costs.py"


use rule plot_flops as plot_inference_time with:
    input:
        rules.measure_costs.output[0],
    output:
        figure_files("inference_time"),
    log:
        "results/{study}/logs/plot_inference_time.log",
    params:
        settings=figure_settings("inference_time"),
        name="inference_time",
        code=code("plot_costs"),


use rule plot_flops as plot_activations with:
    input:
        rules.tabulate_activations.output[0],
        rules.measure_costs.output[0],
    output:
        figure_files("activations"),
    log:
        "results/{study}/logs/plot_activations.log",
    params:
        settings=figure_settings("activations"),
        name="activations",
        code=code("plot_costs"),
