rule build_runtime:
    input:
        ancient(paths.build_inputs),
        paths.if_void(*layout.runtime_stamps("{target}", "{key}")),
    output:
        layout.runtime_stamp("{target}", "{key}", "built"),
    log:
        layout.log("build/{target}-{key}"),
    threads: 64
    shell:
        "{WORKER} build {output:q} {log:q} {wildcards.target:q} --threads {threads}"


rule restore_runtime:
    input:
        paths.if_void(*layout.runtime_stamps("{target}", "{key}")),
    output:
        layout.runtime_stamp("{target}", "{key}", "restored"),
    log:
        layout.log("restore/{target}-{key}"),
    localrule: True
    shell:
        "{WORKER} restore {output:q} {log:q} {wildcards.target:q}"


for shipping in paths.shipping_rules:

    rule:
        name:
            shipping.name
        input:
            paths.conversions,
            ancient(layout.publish_stamp),
            layout.requirements,
            later.runtime,
            paths.custom_libraries,
            paths.if_void(layout.ship_stamp("{target}")),
        output:
            shipping.files,
            layout.shipped("{target}").manifest,
            done=layout.ship_stamp("{target}"),
        log:
            layout.log("ship/{target}"),
        wildcard_constraints:
            target=shipping.targets,
        localrule: True
        shell:
            "{WORKER} ship {output.done:q} {log:q} {wildcards.target:q}"
