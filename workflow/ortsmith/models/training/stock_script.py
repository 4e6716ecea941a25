"""Runs in the training environment, so imports nothing of ortsmith.

In the working folder it reads `request.json`, `forward.onnx` and `<n>.npz` (names, then their arrays).
It writes the graphs, the checkpoint and `answer.json`, which has either the losses or an error.
"""

import importlib.util
import json
import sys
import types
from pathlib import Path
from typing import Any

import numpy as np
import onnx

GRAPHS = ("training", "eval", "optimizer")
LOSSES = {"cross_entropy": "CrossEntropyLoss", "bce_with_logits": "BCEWithLogitsLoss", "mse": "MSELoss", "l1": "L1Loss"}
OPTIMIZERS = {"adamw": "AdamW", "sgd": "SGD"}


def import_wheel() -> Any:
    """The `__init__` of its training package imports torch, which nothing used here needs, so it is not run."""
    wheel = importlib.util.find_spec("onnxruntime")
    assert wheel and wheel.origin
    package = types.ModuleType("onnxruntime.training")
    package.__path__ = [str(Path(wheel.origin).with_name("training"))]
    sys.modules[package.__name__] = package
    onnxruntime: Any = importlib.import_module("onnxruntime")
    onnxruntime.training = package
    for name in ("artifacts", "api"):
        importlib.import_module(f"{package.__name__}.{name}")
    onnxruntime.set_default_logger_severity(4)
    return onnxruntime


def generate(onnxruntime: Any, request: dict[str, Any]) -> None:
    artifacts, model = onnxruntime.training.artifacts, onnx.load("forward.onnx")
    artifacts.generate_artifacts(
        model,
        requires_grad=request["trainable"],
        frozen_params=request["frozen"],
        loss=artifacts.LossType[LOSSES[request["loss"]]],
        optimizer=artifacts.OptimType[OPTIMIZERS[request["optimizer"]]],
        loss_input_names=[model.graph.output[0].name, request["labels"]],
    )
    levels = onnxruntime.GraphOptimizationLevel
    for graph in GRAPHS:
        options = onnxruntime.SessionOptions()
        # The level above `extended` lays tensors out for this processor alone.
        level = {"disable": levels.ORT_DISABLE_ALL, "basic": levels.ORT_ENABLE_BASIC}.get(request["level"])
        options.graph_optimization_level = levels.ORT_ENABLE_EXTENDED if level is None else level
        options.optimized_model_filepath = f"{graph}.ort"
        onnxruntime.InferenceSession(f"{graph}_model.onnx", options, providers=["CPUExecutionProvider"])


def train(onnxruntime: Any, request: dict[str, Any]) -> dict[str, Any]:
    """On the `.onnx` graphs with no optimizer, so that the comparison also judges the conversion."""
    api, options = onnxruntime.training.api, onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    state = api.CheckpointState.load_checkpoint("checkpoint")
    module = api.Module("training_model.onnx", state, "eval_model.onnx", session_options=options)
    optimizer = api.Optimizer("optimizer_model.onnx", module)
    optimizer.set_learning_rate(request["learning_rate"])
    inputs = module.train().input_names()

    def loss(batch: int) -> float:
        with np.load(f"{batch}.npz") as file:
            names, *arrays = file.values()
        by_name = dict(zip(names, arrays, strict=True))
        return float(module(*(by_name[name] for name in module.input_names())))

    def evaluate() -> list[float]:
        module.eval()
        return [loss(batch) for batch in range(request["batches"])]

    before, steps = evaluate(), []
    module.train()
    for step in range(request["steps"]):
        onnxruntime.set_seed(step)
        steps.append(loss(step % request["batches"]))
        optimizer.step()
        module.lazy_reset_grad()
    return {"inputs": inputs, "course": {"before": before, "steps": steps, "after": evaluate()}}


def main() -> None:
    request, onnxruntime = json.loads(Path("request.json").read_bytes()), import_wheel()
    doing = "make its training graphs"
    try:
        generate(onnxruntime, request)
        doing = "train on these batches"
        answer = train(onnxruntime, request)
    except Exception as error:  # the wheel's exceptions have no closer common base
        answer = {"doing": doing, "error": str(error)}
    Path("answer.json").write_text(json.dumps(answer), encoding="utf-8")


if __name__ == "__main__":
    main()
