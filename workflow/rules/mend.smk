rule mend:
    output:
        paths.mend_stamp,
    log:
        layout.log("mend"),
    localrule: True
    shell:
        "{WORKER} mend {output:q} {log:q}"
