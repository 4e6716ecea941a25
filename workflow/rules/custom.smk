rule custom_libraries:
    input:
        ancient(paths.custom_inputs),
        paths.if_void(layout.custom_stamp("{platform}", "{key}")),
    output:
        layout.custom_stamp("{platform}", "{key}"),
    log:
        layout.log("custom/{platform}-{key}"),
    localrule: True
    shell:
        "{WORKER} custom {output:q} {log:q} {wildcards.platform:q}"
