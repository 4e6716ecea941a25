rule write_report:
    input:
        paths.for_targets(layout.benchmarks),
        paths.for_targets(layout.benchmark_stamp),
    output:
        layout.summary,
        layout.report,
        done=layout.report_stamp,
    log:
        layout.log("report"),
    localrule: True
    shell:
        "{WORKER} report {output.done:q} {log:q}"
