"""The only layer that knows jobs and Snakemake."""
