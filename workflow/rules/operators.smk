# A checkpoint: the runtime's path holds the key of the merged operators, so equal operators rebuild nothing.
checkpoint merge_operators:
    input:
        paths.conversions,
        paths.prebuilt_libraries,
        ancient(results.publish_stamp),
        paths.if_void(results.requirements),
    output:
        results.operators,
        done=results.requirements,
    log:
        results.log("operators"),
    localrule: True
    shell:
        "{WORKER} merge {output.done:q} {log:q}"
