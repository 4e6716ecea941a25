rule benchmark_target:
    input:
        paths.for_targets(results.verify_stamp),
    output:
        results.benchmarks("{target}"),
        done=results.benchmark_stamp("{target}"),
    log:
        results.log("benchmark/{target}"),
    threads: workflow.cores  # so that it runs alone
    shell:
        "{WORKER} benchmark {output.done:q} {log:q} {wildcards.target:q}"
