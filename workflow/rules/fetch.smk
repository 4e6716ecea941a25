rule environment:
    output:
        layout.stamp("environment/{name}", "{key}"),
    log:
        layout.log("environment/{name}-{key}"),
    localrule: True
    shell:
        "{WORKER} environment {output:q} {log:q} {wildcards.name:q}"


rule fetch_model:
    output:
        layout.stamp("download", "{model}"),
    log:
        layout.log("download/{model}"),
    localrule: True
    shell:
        "{WORKER} fetch_model {output:q} {log:q} {wildcards.model:q}"


rule fetch_source:
    input:
        ancient(paths.source_inputs),
    output:
        paths.source_stamp,
    log:
        layout.log("source"),
    localrule: True
    shell:
        "{WORKER} fetch_source {output:q} {log:q}"


# It has no output, so it looks at the cache every time it is asked for.
rule fetch:
    log:
        layout.log("fetch"),
    localrule: True
    shell:
        "{WORKER} fetch {log:q} {log:q}"
