rule exclude_source:
    input:
        ancient(paths.build_inputs),
        ancient(layout.publish_stamp),
    output:
        layout.source_stamp("{target}", "{key}"),
    log:
        layout.log("source/{target}-{key}"),
    localrule: True
    shell:
        "{WORKER} source {output:q} {log:q} {wildcards.target:q}"
