"""Applies lists of steps to one model."""

import contextlib
import io
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import onnx
from onnx import ModelProto

from ortsmith.config.optimize import Step
from ortsmith.errors import OrtsmithError
from ortsmith.keys import key_of
from ortsmith.models.onnx_file import OnnxFile, read_onnx_file
from ortsmith.models.preflight import preflight
from ortsmith.models.sessions import DISABLED, reason
from ortsmith.targets import Family
from ortsmith.transforms import interface, weights
from ortsmith.transforms.fusion import fuse_transformer
from ortsmith.transforms.graphs import StepError, check_nodes, folded, opset_of
from ortsmith.transforms.lifting import lift_convolutions, may_have_flat_convolutions
from ortsmith.transforms.opset import raise_opset
from ortsmith.transforms.simplify import simplify

# DynamicQuantizeLinear, and a scale for each channel in DequantizeLinear.
LOWEST_OPSETS = {"dynamic_int8": 11, "static_int8": 13, "weights_int8": 13}
# The optimizers that would undo a step: by quantizing the nodes that it left in float, or by widening its weights.
UNDONE_BY = {"static_int8": "WeightBiasQuantization", "fp16": "FuseFp16InitializerToFp32NodeTransformer"}


class Workshop:
    """Keeps every result in its scratch folder, since candidates share their first steps."""

    def __init__(self, file: OnnxFile, scratch: Path, calibration: Sequence[Path] = ()) -> None:
        self.file = file
        self._scratch = scratch
        self._calibration = calibration
        self._made: dict[str, OnnxFile] = {}

    def graph(self, steps: Sequence[Step], family: Family) -> OnnxFile:
        """Raises a StepError that names the step. `nchwc` is only prepared for."""
        return self._graph(self.resolved(steps, family))

    def prepared(self, steps: Sequence[Step], family: Family) -> ModelProto:
        """The model as the last step is given it."""
        *earlier, _ = self.resolved(steps, family)
        return self._folded(earlier)

    def resolved(self, steps: Sequence[Step], family: Family) -> list[Step]:
        """With all that the steps imply spelled out."""
        lifts = may_have_flat_convolutions(self.file.model)
        resolved = [_for_family(step, family) for step in steps if lifts or not step.nchwc]
        needed = max((LOWEST_OPSETS.get(step.name, 0) for step in steps), default=0)
        if needed > max([opset_of(self.file.model), *(step.opset or 0 for step in steps)]):
            # First, because the opset converter does not know fused operators.
            return [Step(opset=needed), *(step for step in resolved if not step.opset)]
        return resolved

    def _graph(self, steps: Sequence[Step]) -> OnnxFile:
        key = key_of(steps)
        if steps and key not in self._made:
            *earlier, step = steps
            source = self._graph(earlier)
            folder = self._scratch / key
            folder.mkdir(parents=True, exist_ok=True)
            with _blamed_on(step):
                model = (
                    self._folded(earlier) if step.is_lossy or step.simplify or step.nchwc else onnx.load(source.path)
                )
                onnx.save(self._apply(step, model, folder), folder / "result.onnx")
            made = read_onnx_file(folder / "result.onnx", self.file.where, folder)
            disabled = ";".join(UNDONE_BY[each.name] for each in steps if each.name in UNDONE_BY)
            self._made[key] = replace(made, entries={DISABLED: disabled} if disabled else {})
            preflight(self._made[key], ())
        return self._made[key] if steps else self.file

    def _folded(self, steps: Sequence[Step]) -> ModelProto:
        path = self._scratch / f"folded-{key_of(steps)}.onnx"
        if not path.exists():
            self._scratch.mkdir(exist_ok=True)
            onnx.save(folded(self._graph(steps), path), path)
        return onnx.load(path)

    def _apply(self, step: Step, model: ModelProto, scratch: Path) -> ModelProto:
        check_nodes(model, step.kept_float)
        if step.keep_outputs:
            return interface.keep_outputs(model, step.keep_outputs)
        if step.top_k:
            return interface.append_top_k(model, step.top_k)
        if step.fix_shapes:
            return interface.fix_shapes(model, step.fix_shapes)
        if step.fix_dimensions:
            return interface.fix_dimensions(model, step.fix_dimensions)
        if step.opset:
            return raise_opset(model, step.opset)
        if step.simplify:
            return simplify(model)
        if step.nchwc:
            return lift_convolutions(model)
        if step.fuse_transformer:
            return fuse_transformer(model)
        if step.weights_int8:
            return weights.weights_int8(model, step.weights_int8)
        if step.weights_int4:
            return weights.weights_int4(model, step.weights_int4)
        if step.fp16:
            return weights.to_fp16(model, step.kept_float)
        from ortsmith.transforms import int8  # slow to import

        if step.dynamic_int8:
            return int8.dynamic_int8(model, step.dynamic_int8, scratch)
        assert step.static_int8
        return int8.static_int8(model, step.static_int8, self._calibration, scratch)


def _for_family(step: Step, family: Family) -> Step:
    options = step.dynamic_int8 or step.static_int8
    if options is None:
        return step
    defaults = {"reduce_range": family == "x86", "signed_activations": family == "arm"}
    unset = {name: defaults[name] for name, value in options if name in defaults and value is None}
    return step.model_copy(update={step.name: options.model_copy(update=unset)})


@contextlib.contextmanager
def reported(where: str) -> Iterator[None]:
    """For steps that the user asked for."""
    try:
        yield
    except StepError as error:
        raise OrtsmithError(f"{where}.optimize: {error}") from error


@contextlib.contextmanager
def _blamed_on(step: Step) -> Iterator[None]:
    """Also silences the tools, whose advice is about calls that the user did not make."""
    logging.disable(logging.CRITICAL)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    except StepError as error:
        raise type(error)(f"`{step.name}`: {error}") from error
    except OSError:
        raise
    except Exception as error:  # the tools raise anything at a graph that they do not expect
        raise StepError(f"`{step.name}` fails on this model: {reason(error)}. Remove the step.") from error
    finally:
        logging.disable(logging.NOTSET)
