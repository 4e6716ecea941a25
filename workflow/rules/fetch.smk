rule environment:
    output:
        results.stamp("environment/{name}", "{key}"),
    log:
        results.log("environment/{name}-{key}"),
    localrule: True
    shell:
        "{WORKER} environment {output:q} {log:q} {wildcards.name:q}"


rule fetch_model:
    output:
        results.stamp("download", "{model}"),
    log:
        results.log("download/{model}"),
    localrule: True
    shell:
        "{WORKER} fetch_model {output:q} {log:q} {wildcards.model:q}"


rule fetch_source:
    input:
        ancient(paths.source_inputs),
    output:
        paths.source_stamp,
    log:
        results.log("source"),
    localrule: True
    shell:
        "{WORKER} fetch_source {output:q} {log:q}"


# It has no output, so it looks at the cache every time it is asked for.
rule fetch:
    log:
        results.log("fetch"),
    localrule: True
    shell:
        "{WORKER} fetch {log:q} {log:q}"
