rule custom_libraries:
    input:
        ancient(paths.custom_inputs),
    output:
        layout.custom_stamp("{platform}", "{key}"),
    log:
        layout.log("custom/{platform}-{key}"),
    localrule: True
    shell:
        "{WORKER} custom {output:q} {log:q} {wildcards.platform:q}"
