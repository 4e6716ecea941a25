rule benchmark_target:
    input:
        paths.for_targets(layout.verify_stamp),
    output:
        layout.benchmarks("{target}"),
        done=layout.benchmark_stamp("{target}"),
    log:
        layout.log("benchmark/{target}"),
    threads: workflow.cores  # so that it runs alone
    shell:
        "{WORKER} benchmark {output.done:q} {log:q} {wildcards.target:q}"
