rule mend:
    output:
        paths.mend_stamp,
    log:
        results.log("mend"),
    localrule: True
    shell:
        "{WORKER} mend {output:q} {log:q}"
