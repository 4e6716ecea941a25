# Snakemake reads this by itself. The default scheduler starts a solver for every choice.
scheduler: greedy
# Every job's output carries the key of its inputs and code in its path.
rerun-triggers: [mtime]
# It would list all of a job's inputs for each of its outputs, which is quadratic in the models.
drop-metadata: true
# Snakemake's lock outlives a killed run. The workflow takes one of its own, which does not.
nolock: true
# A killed run's unfinished jobs are redone.
rerun-incomplete: true
# One run reports every model and target that fails. Nothing compiles unless all models were converted.
keep-going: true
