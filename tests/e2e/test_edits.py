"""Longer runs of random edits. Set ORTSMITH_EDIT_ROUNDS for more, and ORTSMITH_EDIT_SEED for others."""

import os

from support.edits import check_random_edits
from support.workspaces import Workspace, rules_in


def test_results_match_a_clean_run_after_each_edit(tmp_path):
    seed, rounds = int(os.environ.get("ORTSMITH_EDIT_SEED", 2)), int(os.environ.get("ORTSMITH_EDIT_ROUNDS", 14))
    check_random_edits(Workspace(tmp_path), seed, rounds, edits_per_round=1)


def test_each_named_target_adds_its_own_stage(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.put_model("m")
    workspace.seed()
    stages = {
        "convert": ["environment", "convert_model", "publish_graphs"],
        "operators": ["merge_operators"],
        "build": ["restore_runtime", "ship_target"],
        "verify": ["verify_target"],
        "benchmark": ["benchmark_target"],
        "report": ["write_report"],
    }
    for target, rules in stages.items():
        assert [rule for rule in rules_in(workspace.run(target)) if rule != target] == rules
    planned = set(rules_in(workspace.run("source", "-n")))
    assert planned == {"environment", "fetch_source", "exclude_source", "source"}
