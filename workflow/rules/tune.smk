# Its choices are files to commit, so they are not outputs, which Snakemake deletes.
rule tune_models:
    input:
        ancient(paths.tune_inputs),
        paths.if_void(*paths.tune_stamps),
    output:
        paths.tune_stamps,
    log:
        results.log("tune"),
    threads: workflow.cores  # so that it runs alone
    shell:
        "{WORKER} tune {output[0]:q} {log:q} --threads {threads}"
