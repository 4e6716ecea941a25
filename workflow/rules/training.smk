rule prepare_training:
    input:
        ancient(paths.training_inputs),
        paths.if_void(layout.training_by_id("{model}", "{key}").record),
    output:
        layout.training_by_id("{model}", "{key}").record,
    log:
        layout.log("training/{model}-{key}"),
    shell:
        "{WORKER} training {output:q} {log:q} {wildcards.model:q}"
