"""Applies lists of steps to one model."""

import contextlib
import io
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import onnx
from onnx import ModelProto

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import key_of
from ortsmith.config.optimize import Step
from ortsmith.config.targets import Family
from ortsmith.models.checks.preflight import preflight
from ortsmith.models.graph.onnx_file import OnnxFile, read_onnx_file
from ortsmith.models.graph.sessions import reason
from ortsmith.models.transforms.graphs import StepError, check_nodes, folded, opset_of
from ortsmith.models.transforms.registry import TRANSFORMS
from ortsmith.models.transforms.transform import Context


class StepRunner:
    """Keeps every result in its scratch folder, since candidates share their first steps."""

    def __init__(self, file: OnnxFile, scratch: Path, calibration: Sequence[Path] = ()) -> None:
        self.file = file
        self._scratch = scratch
        self._calibration = calibration
        self._made: dict[str, OnnxFile] = {}

    def graph(self, steps: Sequence[Step], family: Family) -> OnnxFile:
        """Raises a StepError that names the step."""
        return self._graph(self.resolved(steps, family))

    def prepared(self, steps: Sequence[Step], family: Family) -> ModelProto:
        """The model as the last step is given it."""
        *earlier, _ = self.resolved(steps, family)
        return self._folded(earlier)

    def resolved(self, steps: Sequence[Step], family: Family) -> list[Step]:
        """With all that the steps imply spelled out."""
        changing = [(step, TRANSFORMS[step.name]) for step in steps if TRANSFORMS[step.name].changes(self.file.model)]
        resolved = [step.model_copy(update={step.name: its.for_family(step.options, family)}) for step, its in changing]
        needed = max((its.lowest_opset for _, its in changing), default=0)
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
                transform = TRANSFORMS[step.name]
                model = self._folded(earlier) if transform.needs_folding else onnx.load(source.path)
                check_nodes(model, step.kept_float)
                result = transform.apply(model, step.options, Context(folder, self._calibration))
                onnx.save(result, folder / "result.onnx")
            made = read_onnx_file(folder / "result.onnx", self.file.where, folder)
            files.keep_only(folder, [made.path.name, f"{made.path.name}.data"])
            made = replace(made, left_out=source.left_out, level=source.level, allows_growth=source.allows_growth)
            self._made[key] = made.without({transform.undone_by: ""} if transform.undone_by else {})
            preflight(self._made[key], ())
        return self._made[key] if steps else self.file

    def _folded(self, steps: Sequence[Step]) -> ModelProto:
        path = self._scratch / f"folded-{key_of(steps)}.onnx"
        if not path.exists():
            self._scratch.mkdir(exist_ok=True)
            onnx.save(folded(self._graph(steps), path), path)
        return onnx.load(path)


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
