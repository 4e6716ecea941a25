"""Inputs made from one case, to take a model where that case does not."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ortsmith.models.cases.generate import Generator, is_mask
from ortsmith.models.cases.hints import compared_numbers
from ortsmith.models.cases.runs import Values
from ortsmith.models.cases.values import Tensor, Value
from ortsmith.models.graph.dataflow import Dataflow
from ortsmith.models.graph.onnx_file import OnnxFile

Axes = tuple[tuple[str, int], ...]

SETTING_ELEMENTS = 8
"""Beside a larger input, one this small is a setting such as a rate or a length."""
MANY_ELEMENTS = 2**18
LIGHT_BYTES = 2**20
MOST_NUMBERS, MOST_FLAGS, MOST_DIMENSIONS = 12, 6, 4
LARGEST_SIZE = 4096
STRIDE = 32
"""Convolutional networks often take only multiples of it."""


@dataclass(frozen=True)
class Variation:
    label: str
    inputs: Values
    is_plausible: bool = True
    """Else it breaks a convention that an optimizer may rely on, such as a mask of only 0 and 1."""


class Variations:
    """The model may refuse any of them."""

    def __init__(self, file: OnnxFile, seed: Values) -> None:
        self._file, self._seed = file, seed
        self._random = np.random.default_rng(0)
        required = {each.name for each in file.inputs}
        self._tensors = {
            name: value for name, value in seed.items() if name in required and isinstance(value, np.ndarray)
        }
        shapes = {name: value.shape for name, value in self._tensors.items()}
        self._generator = Generator(file, shapes)
        largest = max((value.size for value in self._tensors.values()), default=0)
        self._data = {
            name: value
            for name, value in self._tensors.items()
            if value.size and (value.size > SETTING_ELEMENTS or largest <= SETTING_ELEMENTS)
        }
        self._numbers = compared_numbers(Dataflow(file.model))[:MOST_NUMBERS]

    def with_one_row(self) -> Values | None:
        """A smaller seed, if this one is a large batch."""
        rows = [axes for axes in self._dimensions() if axes[0][1] == 0 and self._size(axes) > 1]
        return self._resized(rows[0], 1) if rows and self._elements > MANY_ELEMENTS else None

    def usual(self) -> list[Variation]:
        """The most telling first."""
        resized = [variation for axes in self._dimensions() for variation in self._sizes(axes)]
        found = [
            self._floats("large values", lambda x: self._noise(x) * 30),
            *resized[:1],
            self._floats("negative values", lambda x: -np.abs(self._noise(x))),
            self._drawn(),
            *resized[1:],
            self._floats("small values", lambda x: self._noise(x) / 100),
            self._floats("positive values", lambda x: np.abs(self._noise(x))),
            self._at_thresholds(),
            self._masks_as_numbers(),
            self._integers("integers of both signs", lambda x: self._random.integers(-100, 100, x.shape)),
            *itertools.islice(self._flags(), 8),
        ]
        return [each for each in found if each]

    def further(self) -> Iterator[Variation]:
        """To search among, for branches that the usual ones miss and outputs that they do not move."""
        for each in itertools.chain(self._flags(), self._single_settings(), self._extremes()):
            if each:
                yield each
        for axes in self._dimensions():
            sizes = {int(number) + step for number in self._numbers if 0 < number < LARGEST_SIZE for step in (0, 1)}
            for size in sorted({1, 2, *sizes} - {self._size(axes)}):
                if self._elements * size <= max(1, self._size(axes)) * 16 * MANY_ELEMENTS:
                    yield self._at_size(axes, size)
        for flags in itertools.islice(self._flags(), 16):
            for factor in (-1000, 30):
                if scaled := self._floats("", lambda x, by=factor: np.abs(self._noise(x)) * by):  # type: ignore[misc]
                    changes = {name: scaled.inputs[name] for name in self._of_kind("f")}
                    yield Variation(f"{flags.label} and values times {factor}", flags.inputs | changes)

    @property
    def _elements(self) -> int:
        return sum(value.size for value in self._tensors.values())

    def _of_kind(self, kinds: str, masks: bool = False) -> dict[str, Tensor]:
        return {name: x for name, x in self._data.items() if x.dtype.kind in kinds and is_mask(name) == masks}

    def _changed(
        self, label: str, tensors: dict[str, Tensor], change: Callable[[Tensor], object], is_plausible: bool = True
    ) -> Variation | None:
        with np.errstate(all="ignore"):
            changes = {name: np.asarray(change(x)).astype(x.dtype) for name, x in tensors.items()}
        return Variation(label, self._seed | changes, is_plausible) if changes else None

    def _floats(self, label: str, change: Callable[[Tensor], object]) -> Variation | None:
        return self._changed(label, self._of_kind("f"), change)

    def _integers(self, label: str, change: Callable[[Tensor], object]) -> Variation | None:
        """Of those that index no table."""
        free = {name: x for name, x in self._of_kind("i").items() if not self._generator.hints[name].bound}
        return self._changed(label, free, change)

    def _noise(self, like: Tensor) -> Tensor:
        finite = like[np.isfinite(like)].astype(np.float64)
        magnitude = math.sqrt(np.square(finite).mean()) if finite.any() else 1
        return np.asarray(self._random.standard_normal(like.shape, np.float32) * magnitude)

    def _drawn(self) -> Variation | None:
        """Settings and masks stay."""
        shapes = {each.name: np.shape(self._tensors.get(each.name, ())) for each in self._generator.inputs}
        drawn = self._generator.draw(shapes, 3, tame=False)
        changes: Values = {name: drawn[name] for name in self._of_kind("iubO")}
        changes |= {name: self._noise(x).astype(x.dtype) for name, x in self._of_kind("f").items()}
        for name in (name for name in drawn if name not in self._tensors):
            seed = self._seed[name]
            changes[name] = [*map(self._other, seed)] if isinstance(seed, list) else drawn[name]
        return Variation("other values", self._seed | changes) if changes else None

    def _other(self, value: Value) -> Tensor:
        x = np.asarray(value)
        return self._noise(x).astype(x.dtype) if x.dtype.kind == "f" else self._random.permuted(x)

    def _at_thresholds(self) -> Variation | None:
        near = [number + step * max(abs(number), 1) for number in self._numbers for step in (0, -0.125, 0.125)]
        return self._floats("the graph's constants", lambda x: self._random.choice(near, x.shape)) if near else None

    def _masks_as_numbers(self) -> Variation | None:
        masks = self._of_kind("fiu", masks=True)
        return self._changed("masks beyond 0 and 1", masks, lambda x: self._random.uniform(0, 4, x.shape), False)

    def _flags(self) -> Iterator[Variation]:
        """Every combination of lone booleans and of the integers that the graph looks for, the nearest first."""
        choices: dict[str, Sequence[object]] = {}
        for name, x in self._tensors.items():
            if x.size == 1 and x.dtype.kind == "b":
                choices[name] = (bool(x.item()), not x.item())
            elif x.size == 1 and x.dtype.kind in "iu" and (known := self._generator.hints[name].choices):
                choices[name] = list(dict.fromkeys([x.item(), *known]))[:4]
        names = list(choices)[:MOST_FLAGS]
        for picks in sorted(itertools.product(*(range(len(choices[name])) for name in names)), key=sum)[1:64]:
            yield self._set({name: choices[name][pick] for name, pick in zip(names, picks, strict=True)})

    def _set(self, numbers: dict[str, object]) -> Variation:
        with np.errstate(all="ignore"):
            changes = {
                name: np.full(self._tensors[name].shape, number).astype(self._tensors[name].dtype)
                for name, number in numbers.items()
            }
        return Variation(", ".join(f"`{name}` at {number}" for name, number in numbers.items()), self._seed | changes)

    def _single_settings(self) -> Iterator[Variation]:
        settings = [name for name, x in self._tensors.items() if x.size <= SETTING_ELEMENTS and x.dtype.kind in "fiu"]
        for name in settings[:MOST_FLAGS]:
            rates = (8000,) if self._tensors[name].max(initial=0) == 16000 else ()
            numbers = dict.fromkeys([*rates, *(n + step for n in self._numbers for step in (0, 1, -1)), 0, 1, -1])
            yield from (self._set({name: number}) for number in numbers)

    def _extremes(self) -> Iterator[Variation | None]:
        for number in dict.fromkeys([1000, -1000, *(n * factor for n in self._numbers for factor in (2, -2) if n)]):

            def around(x: Tensor, middle: float = number) -> Tensor:
                return np.asarray(middle * self._random.uniform(0.75, 1.25, x.shape))

            yield self._floats(f"values near {number:g}", around)
            yield self._integers(f"integers near {number:g}", around)
        yield self._floats("values from 0 to 255", lambda x: self._random.uniform(0, 255, x.shape))
        yield self._changed("zeros", self._of_kind("fiub"), np.zeros_like)
        yield self._changed("ones", self._of_kind("fiub"), np.ones_like)

    def _dimensions(self) -> list[Axes]:
        """Dynamic axes of equal size may have to stay equal, so they change together, and then by name."""
        by_size, by_name = defaultdict(list), defaultdict(list)
        for each in self._generator.inputs:
            if each.name in self._tensors:
                actual = self._tensors[each.name].shape
                for axis, declared in enumerate(each.shape or [""] * len(actual)):
                    if isinstance(declared, str) and actual[axis]:
                        by_size[actual[axis]].append((each.name, axis))
                        by_name[declared or (each.name, axis)].append((each.name, axis))
        groups = dict.fromkeys(map(tuple, [*by_size.values(), *by_name.values()]))
        return [*groups][: 2 * MOST_DIMENSIONS]

    def _size(self, axes: Axes) -> int:
        name, axis = axes[0]
        return int(self._tensors[name].shape[axis])

    def _sizes(self, axes: Axes) -> Iterator[Variation]:
        size = self._size(axes)
        if size == 1:
            is_light = self._file.bytes < LIGHT_BYTES and self._elements < MANY_ELEMENTS // 16
            sizes = (3, 6) if is_light else (2,) if self._elements > MANY_ELEMENTS // 4 else (3,)
        else:
            sizes = (size // 2 | 1, size + min(size, STRIDE))
        return (self._at_size(axes, each) for each in sizes)

    def _at_size(self, axes: Axes, size: int) -> Variation:
        where = ", ".join(f"`{name}`[{axis}]" for name, axis in axes)
        return Variation(f"size {size} for {where}", self._resized(axes, size))

    def _resized(self, axes: Axes, size: int) -> Values:
        tensors = dict(self._tensors)
        for name, axis in axes:
            before = tensors[name].shape[axis]
            x = tensors[name] = np.take(tensors[name], range(size), axis, mode="wrap")
            if size > before and not is_mask(name):  # or a row could be mistaken for its copy
                added = np.moveaxis(x, axis, 0)[before:]
                added[...] = self._random.permutation(added.ravel()).reshape(added.shape)
        return self._seed | tensors
