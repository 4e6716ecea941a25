"""Measures of a whole case: matching boxes, and the user's own metric."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.tolerance import Boxes, Metric
from ortsmith.models.cases.scores import Mean
from ortsmith.models.cases.user_code import calling
from ortsmith.models.cases.values import Tensor, Value, describe

Outputs = Mapping[str, Value]


class Measure(Protocol):
    mean: Mean

    @property
    def name(self) -> str: ...

    @property
    def problem(self) -> str | None: ...

    def add(self, actual: Outputs, expected: Outputs) -> None: ...


@dataclass
class OwnMetric:
    settings: Metric
    where: str
    mean: Mean = field(default_factory=Mean)

    @property
    def name(self) -> str:
        return self.settings.function.name

    def add(self, actual: Outputs, expected: Outputs) -> None:
        with calling(self.settings.function, f"{self.where}.metric") as function:
            result = np.asarray(function(dict(actual), dict(expected)))
        if result.dtype.kind not in "biuf":
            raise OrtsmithError(f"{self.where}.metric: {self.settings.function} must return a number.")
        self.mean.add(result)

    @property
    def problem(self) -> str | None:
        value, lowest, highest = self.mean.value, self.settings.min, self.settings.max
        if value is None or math.isnan(value):
            return f"`{self.name}` gives no number"
        if lowest is not None and value < lowest:
            return f"`{self.name}` is {value:.4g}, and must be at least {lowest:g}"
        if highest is not None and value > highest:
            return f"`{self.name}` is {value:.4g}, and must be at most {highest:g}"
        return None


class _Detections(NamedTuple):
    corners: Tensor
    """[box, lower or upper, axis]"""
    classes: Tensor
    is_sure: Tensor


@dataclass
class BoxMatching:
    settings: Boxes
    where: str
    mean: Mean = field(default_factory=Mean)
    name = "matched boxes"

    def add(self, actual: Outputs, expected: Outputs) -> None:
        for ours, theirs in zip(self._images(actual), self._images(expected), strict=False):
            overlap = _iou(ours.corners, theirs.corners) * (ours.classes[:, None] == theirs.classes)
            # A sure box may match a faint one, so that a score which just crosses the limit costs nothing.
            overlap *= ours.is_sure[:, None] | theirs.is_sure
            found, kept = np.zeros(len(ours.classes), bool), np.zeros(len(theirs.classes), bool)
            pairs = np.argwhere(overlap >= self.settings.min_iou)
            for one, other in pairs[np.argsort(-overlap[tuple(pairs.T)], kind="stable")]:
                if not (found[one] or kept[other]):
                    found[one] = kept[other] = True
            self.mean.add(np.concatenate([found[ours.is_sure], kept[theirs.is_sure]]))

    @property
    def problem(self) -> str | None:
        settings, share = self.settings, self.mean.value
        if share is None:
            return f"output `{settings.output}` has no box in any case. Give `samples` with something to detect"
        found = f"{share:.1%} of {self.mean.count} boxes have a match at an IoU of {settings.min_iou:g}"
        return f"{found} ({settings.min_matched:.1%} must)" if share < settings.min_matched else None

    def _images(self, outputs: Outputs) -> list[_Detections]:
        settings, rows = self.settings, np.asarray(outputs[self.settings.output])
        columns = [each + 1 for each in (settings.classes, settings.scores) if isinstance(each, int)]
        if rows.ndim < 2 or rows.shape[-1] < max([settings.first_column + 4, *columns]):
            raise self._misfit(settings.output, rows, "a row for each box, with every column that is named")
        rows = rows.reshape(math.prod(rows.shape[:-2]), *rows.shape[-2:]).astype(np.float64)

        def each_box(source: int | str | None, default: float) -> Tensor:
            if not isinstance(source, str):
                return np.full(rows.shape[:2], default) if source is None else rows[..., source]
            if (values := np.asarray(outputs[source])).size != math.prod(rows.shape[:2]):
                raise self._misfit(source, values, "one value for each box")
            return values.reshape(rows.shape[:2])

        points = rows[..., settings.first_column :][..., :4].reshape(*rows.shape[:2], 2, 2)
        if settings.format == "center":
            points = points[:, :, :1] + points[:, :, 1:] * [[-0.5], [0.5]]
        corners = np.sort(points, 2)
        has_area = (corners[:, :, 1] > corners[:, :, 0]).all(-1)  # the others pad an output of fixed size
        is_sure = has_area & (each_box(settings.scores, math.inf) >= settings.min_score)
        return [_Detections(*each) for each in zip(corners, each_box(settings.classes, 0), is_sure, strict=True)]

    def _misfit(self, name: str, value: Tensor, wanted: str) -> OrtsmithError:
        return OrtsmithError(f"{self.where}.boxes: output `{name}` is {describe(value)}, and must have {wanted}.")


def _iou(ours: Tensor, theirs: Tensor) -> Tensor:
    sides = np.minimum(ours[:, None, 1], theirs[:, 1]) - np.maximum(ours[:, None, 0], theirs[:, 0])
    shared = sides.clip(0).prod(-1)
    areas = [(each[:, 1] - each[:, 0]).prod(-1) for each in (ours, theirs)]
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nan_to_num(shared / (areas[0][:, None] + areas[1] - shared)))
