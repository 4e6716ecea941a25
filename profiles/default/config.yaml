# Snakemake reads this by itself. The default scheduler starts a solver for every choice.
scheduler: greedy
# Every job's output carries the key of its inputs and code in its path.
rerun-triggers: [mtime]
# A killed run leaves no stale lock to clear, and its unfinished jobs are redone.
rerun-incomplete: true
