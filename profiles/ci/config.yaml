cores: all
# One run reports every model and target that fails.
keep-going: true
# The runner's disk is gone by the time someone reads the log.
show-failed-logs: true
