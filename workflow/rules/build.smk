rule build_runtime:
    input:
        ancient(paths.build_inputs),
        paths.if_void(*results.runtime_stamps("{target}", "{key}")),
    output:
        results.runtime_stamp("{target}", "{key}", "built"),
    log:
        results.log("build/{target}-{key}"),
    threads: 64
    shell:
        "{WORKER} build {output:q} {log:q} {wildcards.target:q} --threads {threads}"


rule restore_runtime:
    input:
        paths.if_void(*results.runtime_stamps("{target}", "{key}")),
    output:
        results.runtime_stamp("{target}", "{key}", "restored"),
    log:
        results.log("restore/{target}-{key}"),
    localrule: True
    shell:
        "{WORKER} restore {output:q} {log:q} {wildcards.target:q}"


for shipping in paths.shipping_rules:

    rule:
        name:
            shipping.name
        input:
            paths.conversions,
            ancient(results.publish_stamp),
            results.requirements,
            later.runtime,
            paths.custom_libraries,
            paths.if_void(results.ship_stamp("{target}")),
        output:
            shipping.files,
            results.shipped("{target}").manifest,
            done=results.ship_stamp("{target}"),
        log:
            results.log("ship/{target}"),
        wildcard_constraints:
            target=shipping.targets,
        localrule: True
        shell:
            "{WORKER} ship {output.done:q} {log:q} {wildcards.target:q}"
