rule bundle_targets:
    input:
        ancient(paths.bundle_tools),
        paths.for_targets(results.ship_stamp),
        paths.if_void(results.bundle_stamp),
    output:
        paths.bundles,
        done=results.bundle_stamp,
    log:
        results.log("bundle"),
    shell:
        "{WORKER} bundle {output.done:q} {log:q}"
