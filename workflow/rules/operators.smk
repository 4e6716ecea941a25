# A checkpoint: the runtime's path holds the key of the merged operators, so equal operators rebuild nothing.
checkpoint merge_operators:
    input:
        paths.conversions,
        ancient(layout.publish_stamp),
        paths.if_void(layout.requirements),
    output:
        layout.operators,
        done=layout.requirements,
    log:
        layout.log("operators"),
    localrule: True
    shell:
        "{WORKER} merge {output.done:q} {log:q}"
