# ONNX models in, a verified minimal ONNX Runtime out. Each rule below is a stage, and includes those before it.

from ortsmith.pipeline import rule_inputs, run

paths = run.load(workflow, config)
watcher = run.watch(workflow, paths.results)
later = rule_inputs.AfterMerge(paths, checkpoints)
results = paths.results
WORKER = paths.worker


onstart:
    run.start(results, watcher)


onsuccess:
    run.finish(watcher)


wildcard_constraints:
    target="|".join(paths.plan.targets),
    key="[0-9a-f]+",


include: "workflow/rules/mend.smk"
include: "workflow/rules/fetch.smk"
include: "workflow/rules/custom.smk"
include: "workflow/rules/tune.smk"
include: "workflow/rules/convert.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/operators.smk"
include: "workflow/rules/source.smk"
include: "workflow/rules/build.smk"
include: "workflow/rules/bundle.smk"
include: "workflow/rules/verify.smk"
include: "workflow/rules/benchmark.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        paths.reported,
        later.source_trees_at_hand,


rule convert:
    input:
        paths.converted,


rule operators:
    input:
        paths.merged,


rule source:
    input:
        paths.merged,
        later.source_trees,


rule build:
    input:
        paths.built,
        later.source_trees_at_hand,


rule verify:
    input:
        paths.verified,
        later.source_trees_at_hand,


rule benchmark:
    input:
        paths.benchmarked,
        later.source_trees_at_hand,


rule report:
    input:
        paths.reported,
        later.source_trees_at_hand,
