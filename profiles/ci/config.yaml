# Neither `inconclusive` nor `unverified` succeeds, unless the config sets `lowest_verdict`.
# This is not under `config`, which any `--config` on the command line would replace.
__use_yte__: true
__definitions__:
  - import os
  - os.environ.setdefault("ORTSMITH_LOWEST_VERDICT", "proxy")
cores: all
# One run reports every model and target that fails.
keep-going: true
# The runner's disk is gone by the time someone reads the log.
show-failed-logs: true
