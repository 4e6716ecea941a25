rule convert_model:
    input:
        ancient(paths.model_inputs),
        paths.if_void(layout.conversion_by_id("{model}").record),
    output:
        layout.conversion_by_id("{model}").record,
    log:
        layout.log("convert/{model}"),
    shell:
        "{WORKER} convert {output:q} {log:q} {wildcards.model:q}"


rule convert_batch:
    input:
        ancient(paths.converter),
        paths.if_void(layout.batch_stamp("{batch}")),
    output:
        layout.batch_stamp("{batch}"),
    log:
        layout.log("convert/{batch}"),
    shell:
        "{WORKER} convert_batch {output:q} {log:q} {wildcards.batch:q}"


rule publish_graphs:
    input:
        paths.conversions,
        paths.mended,
    output:
        paths.graphs,
        done=layout.publish_stamp,
    log:
        layout.log("publish"),
    localrule: True
    shell:
        "{WORKER} publish {output.done:q} {log:q}"
