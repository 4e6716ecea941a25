rule package_aar:
    input:
        ancient(paths.aar_tools),
        paths.if_void(layout.aar_stamp),
        [layout.ship_stamp(target) for target in paths.plan.android_targets],
    output:
        layout.aar,
        done=layout.aar_stamp,
    log:
        layout.log("aar"),
    shell:
        "{WORKER} aar {output.done:q} {log:q}"
