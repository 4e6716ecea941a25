rule verify_target:
    input:
        paths.shipped_files,
        layout.ship_stamp("{target}"),
    output:
        layout.verify_stamp("{target}"),
    log:
        layout.log("verify/{target}"),
    threads: 4
    shell:
        "{WORKER} verify {output:q} {log:q} {wildcards.target:q} --threads {threads}"
