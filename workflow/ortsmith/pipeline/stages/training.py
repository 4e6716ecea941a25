"""Makes one model's checkpoint and training graphs, and the losses that a device must reproduce."""

import logging
import statistics
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx

from ortsmith.base import files, seals
from ortsmith.models.cases.values import write_values
from ortsmith.models.graph.onnx_file import read_onnx_file
from ortsmith.models.graph.protos import all_nodes
from ortsmith.models.origin.discover import refuse_changed
from ortsmith.models.origin.fetch import model_file
from ortsmith.models.ort.ort_file import joined, read_ort_file
from ortsmith.models.training.batches import Batch, batches_of
from ortsmith.models.training.forward import LABELS, forward_model
from ortsmith.models.training.normalization import freeze_normalization
from ortsmith.models.training.stock import run_stock_wheel
from ortsmith.models.training.weights import split_weights
from ortsmith.pipeline.job import Job
from ortsmith.plan.training import PreparedTraining

log = logging.getLogger(__name__)


def training(job: Job) -> None:
    model, where = job.model, f"{job.model.where}.training"
    settings, folder = model.settings.training, job.results.training(model)
    assert settings, "only such a model has this job"
    files.keep_only(folder.folder.parent, ())
    folder.folder.mkdir(parents=True)
    forward = forward_model(onnx.load(model_file(model, job.plan), "protobuf"), settings, where)
    trainable, frozen = split_weights(forward.graph, settings.trainable, where)
    freeze_normalization(forward, trainable)
    used = {name for node in all_nodes(forward) for name in node.input}
    frozen = [name for name in frozen if name in used]
    with tempfile.TemporaryDirectory(dir=folder.folder) as name:
        scratch = Path(name)
        (scratch / "forward.onnx").write_bytes(forward.SerializeToString())
        file = read_onnx_file(scratch / "forward.onnx", where, scratch)
        batches = _store(batches_of(file, model.settings, settings), scratch)
        request = settings.model_dump(include={"loss", "optimizer", "learning_rate", "steps"})
        request |= {"trainable": trainable, "frozen": frozen, "labels": LABELS, "batches": batches}
        request["level"] = job.plan.config.convert.level
        inputs, course = run_stock_wheel(request, scratch, job.plan.cache, where)
        for number in range(batches):
            with np.load(scratch / f"{number}.npz") as stored:
                names, *arrays = stored.values()
            write_values(folder.batch(number), {name: arrays[list(names).index(name)] for name in inputs})
        for path in folder.artifacts:
            (scratch / path.name).replace(path)
    before, after = statistics.fmean(course.before), statistics.fmean(course.after)
    if after >= before:
        log.warning("%s: the loss goes from %.4g to %.4g. Try another `learning_rate`.", where, before, after)
    needs = joined([read_ort_file(path) for path in folder.graphs]).needs
    prepared = PreparedTraining(inputs=inputs, trainable=tuple(trainable), expected=course, needs=needs)
    refuse_changed(model.settings, model.where, model.ingredients)
    prepared.write(folder.record)
    seals.seal(folder.folder)


def _store(batches: Iterable[Batch], scratch: Path) -> int:
    count = 0
    for batch in batches:
        # By position, since an input may have the name of one of savez's own arguments.
        np.savez(scratch / f"{count}.npz", list(batch), *(_plain(array) for array in batch.values()))
        count += 1
    return count


def _plain(array: np.ndarray) -> np.ndarray:
    """Strings as NumPy's own type, which needs no pickle."""
    return array.astype(str) if array.dtype == object else array
