rule verify_target:
    input:
        paths.shipped_files,
        results.ship_stamp("{target}"),
    output:
        results.verify_stamp("{target}"),
    log:
        results.log("verify/{target}"),
    threads: 4
    shell:
        "{WORKER} verify {output:q} {log:q} {wildcards.target:q} --threads {threads}"
