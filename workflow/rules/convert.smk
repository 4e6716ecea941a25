rule convert_model:
    input:
        ancient(paths.model_inputs),
        paths.if_void(results.conversion_by_id("{model}").record),
    output:
        results.conversion_by_id("{model}").record,
    log:
        results.log("convert/{model}"),
    shell:
        "{WORKER} convert {output:q} {log:q} {wildcards.model:q}"


rule convert_batch:
    input:
        ancient(paths.converter),
        paths.if_void(results.batch_stamp("{batch}")),
    output:
        results.batch_stamp("{batch}"),
    log:
        results.log("convert/{batch}"),
    shell:
        "{WORKER} convert_batch {output:q} {log:q} {wildcards.batch:q}"


rule publish_graphs:
    input:
        paths.conversions,
        paths.mended,
    output:
        paths.graphs,
        done=results.publish_stamp,
    log:
        results.log("publish"),
    localrule: True
    shell:
        "{WORKER} publish {output.done:q} {log:q}"
