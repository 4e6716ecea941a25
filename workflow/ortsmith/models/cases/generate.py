"""Makes up seeded inputs that a model is likely to accept."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ortsmith.base.errors import did_you_mean
from ortsmith.models.cases.hints import Hints, hints_for
from ortsmith.models.cases.interface import Input, inputs_of
from ortsmith.models.cases.values import Value
from ortsmith.models.graph.dataflow import Dataflow
from ortsmith.models.graph.onnx_file import OnnxFile

MAX_ELEMENTS = 2**26
IMAGE_SIDE = 224
LENGTH = 32
WORDS = ("the", "quick", "brown", "fox", "Café", "naïve", "привет", "世界", "42")
WORDS_PER_SENTENCE = 8

Shapes = Mapping[str, tuple[int, ...]]


@dataclass(frozen=True)
class Sizing:
    """One way to fill in dynamic dimensions. None picks a size that suits the rank."""

    inner: int | Literal["batch"] | None = None
    last: int | None = None
    batch: int = 1


SIZINGS = (
    Sizing(),  # token sequences and square images
    Sizing(48, 192),  # lines of text in an image
    Sizing("batch", 512),  # audio frames, with a recurrent state of [layers, batch, width]
    Sizing(3, 3),
    Sizing(1, 1),
    Sizing(80, 3000),  # Whisper's spectrogram of 30 seconds
    Sizing(128, 3000),
)


def is_mask(name: str) -> bool:
    """Going by its name, which only decides what is tried first."""
    return "mask" in name.lower()


class Generator:
    def __init__(self, file: OnnxFile, shapes: Shapes) -> None:
        self.file = file
        self.inputs = inputs_of(file)
        self.shapes = shapes
        self._check_shapes()
        flow = Dataflow(file.model)
        self.hints = {each.name: hints_for(each.name, flow) for each in self.inputs if each.dtype.kind != "f"}
        self.named_sizes = {
            dimension: size
            for each in self.inputs
            for dimension, size in zip(each.shape or (), shapes.get(each.name, ()), strict=False)
            if isinstance(dimension, str) and dimension
        }

    def _check_shapes(self) -> None:
        by_name = {each.name: each for each in self.inputs}
        for name, shape in self.shapes.items():
            if name not in by_name:
                hint = did_you_mean(name, by_name) or f" It has {', '.join(by_name) or 'none'}."
                raise self.file.error(f"`shapes` names `{name}`, but the model has no such input.{hint}")
            if not by_name[name].accepts(shape):
                raise self.file.error(
                    f"`shapes` gives `{name}` the shape {list(shape)}, but the model takes {by_name[name].shape_text}."
                )
        for each in self.inputs:
            if each.shape is None and each.name not in self.shapes and each.kind == "tensor":
                raise self.file.error(f"the model does not give the rank of `{each.name}`. Set `shapes` or `samples`.")

    def shapes_for(self, sizing: Sizing) -> Shapes:
        named = dict(self.named_sizes)
        shapes = {each.name: tuple(self._sizes(each, sizing, named)) for each in self.inputs}
        if (elements := sum(map(math.prod, shapes.values()))) > MAX_ELEMENTS:
            raise self.file.error(
                f"its generated inputs would have {elements:,} elements, and the limit is {MAX_ELEMENTS:,}. "
                "Set smaller `shapes`, or `samples`."
            )
        return shapes

    def _sizes(self, each: Input, sizing: Sizing, named: dict[str, int]) -> Iterator[int]:
        shape = self.shapes.get(each.name, each.shape if each.shape is not None else (LENGTH,))
        free = sum(isinstance(dimension, str) for dimension in shape[1:])
        usual = IMAGE_SIDE if (len(shape), free) == (4, 2) else LENGTH if free < 4 else 4
        for axis, dimension in enumerate(shape):
            if isinstance(dimension, int):
                yield dimension
                continue
            if axis == 0 or "batch" in dimension.lower():
                size = sizing.batch
            elif (axis, len(shape), free) == (1, 4, 3):
                size = 3  # an image's channels
            else:
                chosen = sizing.last if axis == len(shape) - 1 else sizing.inner
                size = sizing.batch if chosen == "batch" else chosen or usual
            yield named.setdefault(dimension, size) if dimension else size

    def draw(self, shapes: Shapes, case: int, tame: bool) -> dict[str, Value]:
        """Tame values are positive and small, for models that take roots or use inputs as sizes and indices."""
        draw = _Draw(np.random.default_rng(case), case, tame)
        return {
            each.name: draw.value(each, shapes[each.name], self.hints.get(each.name, Hints())) for each in self.inputs
        }


@dataclass(frozen=True)
class _Draw:
    random: np.random.Generator
    case: int
    tame: bool

    def value(self, each: Input, shape: tuple[int, ...], hints: Hints) -> Value:
        if each.kind == "map":
            keys = self._tensor(each, (WORDS_PER_SENTENCE,), hints)
            return {key: float(self.random.random()) for key in keys.tolist()}
        if each.kind == "sequence":
            return [self._tensor(each, shape, hints) for _ in range(3)]
        return self._tensor(each, shape, hints)

    def _tensor(self, each: Input, shape: tuple[int, ...], hints: Hints) -> NDArray[Any]:
        if each.dtype.kind == "O":
            return np.array([self._text(hints) for _ in range(math.prod(shape))], object).reshape(shape)
        if is_mask(each.name):
            return self._mask(shape).astype(each.dtype)
        if each.dtype.kind == "b":
            # A lone flag alternates, so that both branches of an If run.
            flags = self.random.random(shape) < 0.5 if math.prod(shape) > 1 else np.full(shape, self.case % 2 == 0)
            return np.asarray(flags)
        if each.dtype.kind in "iu":
            return np.asarray(self._integers(each.dtype, shape, hints)).astype(each.dtype)
        floats = self.random.uniform(0.1, 0.9, shape) if self.tame else self.random.standard_normal(shape, np.float32)
        return np.asarray(floats, each.dtype)

    def _text(self, hints: Hints) -> str:
        words = hints.words or WORDS
        picks = self.random.integers(len(words), size=WORDS_PER_SENTENCE if hints.is_sentence else 1)
        return " ".join(words[pick] for pick in picks)

    def _mask(self, shape: tuple[int, ...]) -> NDArray[Any]:
        mask = np.ones(shape)
        if self.case and shape:
            mask[..., shape[-1] - shape[-1] // 4 :] = 0  # padding
        return mask

    def _integers(self, dtype: np.dtype[Any], shape: tuple[int, ...], hints: Hints) -> Any:
        if hints.bound:
            return self.random.integers(min(hints.bound, 2) if self.tame else hints.bound, size=shape)
        if hints.choices:
            return self.random.choice(hints.choices, shape)
        # Never zero: an integer division by it would kill the process.
        if self.tame:
            return np.ones(shape)
        return self.random.integers(1, np.iinfo(dtype).max if dtype.itemsize == 1 else 4, size=shape, endpoint=True)
