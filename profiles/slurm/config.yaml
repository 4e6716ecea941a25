# Downloads and short steps are local rules. If compute nodes have no network, run the `fetch` target first.
executor: slurm
jobs: 50
# The most that submitted jobs use together. It also caps each job: lower it for smaller nodes.
cores: 128
local-cores: 2
# Shared file systems can be slow to show another node's files.
latency-wait: 60
# Most jobs end long before the default 40 s.
slurm-init-seconds-before-status-checks: 5
# On a cluster without an accounting database, the default, sacct, never sees a job end.
slurm-status-command: squeue

# Memory is in MB and runtime in minutes.
default-resources:
  mem_mb: 2000
  runtime: 15

set-threads:
  tune_models: 8
  build_runtime: 8
  verify_target: 2
  benchmark_target: 2

set-resources:
  tune_models:
    mem_mb: 2000 * threads
    runtime: 120 * attempt
  convert_model:
    mem_mb: 4000 * attempt
    runtime: 30 * attempt
  convert_batch:
    mem_mb: 4000 * attempt
    runtime: 30 * attempt
  build_runtime:
    mem_mb: 2000 * threads
    runtime: 90 * attempt
  verify_target:
    mem_mb: 4000 * attempt
    runtime: 30 * attempt
  benchmark_target:
    mem_mb: 4000 * attempt
    runtime: 30 * attempt
