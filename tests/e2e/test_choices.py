"""Recorded choices. The mirror is empty, so a run that wants to search fails at the download."""

import contextlib

from ortsmith.config.load import load_config
from ortsmith.pipeline.planning import make_plan
from ortsmith.plan.choices import Choice, Choices, choice_key, devices_key
from support.conversions import save
from support.networks import TOLERANCE, dense, save_samples
from support.workspaces import HOST, Workspace, rules_in


def record(workspace, steps):
    with contextlib.chdir(workspace.folder):
        plan = make_plan(load_config())
    key, devices = choice_key(plan.models["m"], plan), devices_key(plan)
    how = {"objective": "latency", "timed_on": "local", "host_timings": False, "judged_on": "local", "candidates": ()}
    choice = Choice(steps=steps, key=key, devices=devices, **how)
    Choices(targets={HOST: choice}).write(workspace.folder / "optimize-choices/m.json")


def test_results_follow_the_recorded_choice(tmp_path):
    workspace = Workspace(tmp_path)
    save(dense(), workspace.folder / "m.onnx")
    save_samples(workspace.folder / "samples", dense())
    settings = {"path": "m.onnx", "samples": "samples", "tolerance": TOLERANCE, "optimize": "auto"}
    workspace.config["models"]["m"] = settings
    workspace.save_config()
    operators = workspace.results / "required_operators.config"

    record(workspace, ["weights_int8"])
    workspace.run("operators")
    assert "DequantizeLinear" in operators.read_text()

    record(workspace, [])
    workspace.run("operators")
    assert "DequantizeLinear" not in operators.read_text()

    settings["tolerance"] = TOLERANCE | {"min_cosine": 0.999}
    workspace.save_config()
    assert {"fetch_source", "tune_models"} <= set(rules_in(workspace.run("operators", "-n")))


def test_a_search_converts_no_batched_model_a_second_time(tmp_path):
    workspace = Workspace(tmp_path)
    for number in range(22):
        workspace.put_model(f"m{number}")
    workspace.config["models"]["m0"] = {"path": "models/m0.onnx", "optimize": "auto"}
    workspace.save_config()
    rules = rules_in(workspace.run("convert", "-n"))
    assert (rules.count("convert_batch"), rules.count("convert_model")) == (2, 1)
