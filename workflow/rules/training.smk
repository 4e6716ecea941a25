rule prepare_training:
    input:
        ancient(paths.training_inputs),
        paths.if_void(results.training_by_id("{model}", "{key}").record),
    output:
        results.training_by_id("{model}", "{key}").record,
    log:
        results.log("training/{model}-{key}"),
    shell:
        "{WORKER} training {output:q} {log:q} {wildcards.model:q}"
