"""The inputs and labels that verification trains on."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import onnx

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.models import Loss, ModelSettings, TrainingSettings
from ortsmith.models.cases.reference import generated_cases, given_cases
from ortsmith.models.cases.samples import load_samples
from ortsmith.models.cases.values import Tensor
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.graph.sessions import reason
from ortsmith.models.ort.conversion import open_original
from ortsmith.models.training.forward import LABELS

Batch = dict[str, Tensor]


def batches_of(forward: OnnxFile, model: ModelSettings, settings: TrainingSettings) -> Iterator[Batch]:
    for value in forward.inputs:
        if not value.type.HasField("tensor_type"):
            raise forward.error(f"training takes only tensors, and the input `{value.name}` is not one.")
    if settings.samples:
        session = open_original(forward)
        for sample in load_samples(settings.samples, _with_labels(forward, settings.loss)):
            path, values = sample.path, sample.inputs
            batch = {name: np.asarray(value) for name, value in values.items()}
            _check_labels(batch, session, settings.loss, f"{forward.where}: {path}")
            yield batch
        return
    random = np.random.default_rng(0)
    for case in (
        given_cases(forward, load_samples(model.samples, forward, preprocess=model.preprocess))
        if model.samples
        else generated_cases(forward, model.shapes)
    ):
        shape = np.asarray(case.expected[forward.model.graph.output[0].name]).shape
        if settings.loss == "cross_entropy":
            labels: Tensor = np.asarray(random.integers(shape[1], size=shape[:1]))
        else:
            labels = random.random(shape, np.float32)
        yield {name: np.asarray(value) for name, value in case.inputs.items()} | {LABELS: labels}


def _check_labels(batch: Batch, session: Any, loss: Loss, start: str) -> None:
    """The losses broadcast labels of another shape, and index with a class that does not exist."""
    try:
        (scores,) = session.run(None, {name: value for name, value in batch.items() if name != LABELS})
    except Exception as error:  # the wheel's exceptions have no closer common base
        raise OrtsmithError(f"{start}: the model fails on it: {reason(error)}.\nFix the samples.") from error
    labels, shape = batch[LABELS], scores.shape[:1] if loss == "cross_entropy" else scores.shape
    if labels.shape != shape:
        raise OrtsmithError(
            f"{start}: `{LABELS}` has the shape {list(labels.shape)}, and the loss needs {list(shape)}."
        )
    if loss == "cross_entropy" and (unknown := labels[(labels < 0) | (labels >= scores.shape[1])]).size:
        raise OrtsmithError(f"{start}: `{LABELS}` holds {unknown[0]}, and the classes are 0 to {scores.shape[1] - 1}.")


def _with_labels(forward: OnnxFile, loss: Loss) -> OnnxFile:
    model = onnx.ModelProto.FromString(forward.model.SerializeToString())
    labels = model.graph.input.add(name=LABELS, type=model.graph.output[0].type).type.tensor_type
    if loss == "cross_entropy":
        labels.elem_type = onnx.TensorProto.INT64
        del labels.shape.dim[-1]
    return replace(forward, model=model)
