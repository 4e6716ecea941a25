rule exclude_source:
    input:
        ancient(paths.build_inputs),
        ancient(results.publish_stamp),
    output:
        results.source_stamp("{target}", "{key}"),
    log:
        results.log("source/{target}-{key}"),
    localrule: True
    shell:
        "{WORKER} source {output:q} {log:q} {wildcards.target:q}"
