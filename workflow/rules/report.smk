rule write_report:
    input:
        paths.for_targets(results.benchmarks),
        paths.for_targets(results.benchmark_stamp),
    output:
        report(results.reports, category="Results"),
        done=results.report_stamp,
    log:
        results.log("report"),
    localrule: True
    shell:
        "{WORKER} report {output.done:q} {log:q}"


rule check_regressions:
    input:
        results.report_stamp,
    output:
        results.gate_stamp,
    log:
        results.log("gate"),
    localrule: True
    shell:
        "{WORKER} gate {output:q} {log:q}"
