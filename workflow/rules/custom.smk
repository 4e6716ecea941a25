rule custom_libraries:
    input:
        ancient(paths.custom_inputs),
        paths.if_void(results.custom_stamp("{platform}", "{key}")),
    output:
        results.custom_stamp("{platform}", "{key}"),
    log:
        results.log("custom/{platform}-{key}"),
    localrule: True
    shell:
        "{WORKER} custom {output:q} {log:q} {wildcards.platform:q}"
