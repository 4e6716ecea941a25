rule write_report:
    input:
        paths.for_targets(layout.benchmarks),
        paths.for_targets(layout.benchmark_stamp),
    output:
        report(layout.reports, category="Results"),
        done=layout.report_stamp,
    log:
        layout.log("report"),
    localrule: True
    shell:
        "{WORKER} report {output.done:q} {log:q}"


rule check_regressions:
    input:
        layout.report_stamp,
    output:
        layout.gate_stamp,
    log:
        layout.log("gate"),
    localrule: True
    shell:
        "{WORKER} gate {output:q} {log:q}"
