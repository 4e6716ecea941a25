"""One module per Snakemake rule. Each has `run(job)`, which `ortsmith.worker` calls."""
