"""The steps of a model's `optimize`."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from ortsmith.config.settings import Settings, one_or_more

Objective = Literal["latency", "size"]
Names = Annotated[tuple[str, ...], *one_or_more(str, min_length=0)]
Weighted = Literal["MatMul", "Gemm", "Conv", "Gather", "Attention", "LSTM", "GRU", "RNN", "ConvTranspose"]

INTERFACE = ("keep_outputs", "top_k", "fix_shapes", "fix_dimensions")
SHARED = (*INTERFACE, "portable")
"""These come first, and are the same for every target and every candidate of `auto`."""


class Auto(Settings):
    """Tries transforms for each target, and ships the best that is within the tolerance."""

    objective: Objective = "latency"
    """`size` counts the model's bytes and those of the kernels that it needs."""


class TopK(Settings):
    """Replaces an output with `<output>_values` and `<output>_indices`: the largest along its last axis."""

    k: PositiveInt
    """How many to keep."""
    output: str | None = None
    """Needed if the model has several."""


class Lossy(Settings):
    """Also for `fp16` and `int16`."""

    keep_float: Names = ()
    """Nodes to leave as they are, by their names in `results/optimized/`."""


class Int8(Lossy):
    """8-bit weights, with activations quantized at each run."""

    operators: Annotated[tuple[Weighted, ...], *one_or_more(Weighted)] | None = None
    """Quantize only these."""
    per_channel: bool = True
    """A scale for each output channel of a weight, instead of one for all."""
    reduce_range: bool | None = None
    """7-bit weights, which cannot overflow on x86 processors without VNNI. By default, on for x86 targets."""


class StaticInt8(Int8):
    """8-bit weights and activations, with ranges calibrated on the samples."""

    signed_activations: bool | None = None
    """By default, on only for Arm targets. The others' fast kernels take unsigned ones."""


class Int4(Lossy):
    """Stores the weights of matrix products in 4 bits, and embedding tables in 8."""

    block_size: Annotated[int, Field(ge=16, le=256)] = 32
    """How many weights share a scale: a power of two."""

    @model_validator(mode="after")
    def _power_of_two(self) -> Self:
        if self.block_size.bit_count() != 1:
            raise ValueError("`block_size` must be 16, 32, 64, 128 or 256")
        return self


class Step(Settings):
    """One transform, or each in a list of them. A name alone, such as `auto`, takes its defaults."""

    keep_outputs: Annotated[tuple[str, ...], *one_or_more(str)] | None = None
    """Drops the other outputs, and the nodes and inputs that only they need."""
    top_k: TopK | None = None
    fix_shapes: dict[str, tuple[PositiveInt, ...]] | None = None
    """Declares the whole shape of each named input. It may replace a fixed size."""
    fix_dimensions: dict[str, PositiveInt] | None = None
    """Gives named dimensions of the inputs a size, such as `{batch: 1}`."""
    opset: Annotated[int, Field(ge=7, le=100)] | None = None
    """Raises the ONNX opset."""
    simplify: bool | None = None
    """Replaces spelled-out functions with cheaper operators."""
    fuse_transformer: bool | None = None
    """Fuses attention and layer normalization."""
    balance: bool | None = None
    """Evens out the inputs of matrix products, going by the samples, so that a later int8 step loses less."""
    dynamic_int8: Int8 | None = None
    static_int8: StaticInt8 | None = None
    weights_int8: Lossy | None = None
    """Stores weights in 8 bits, and computes in float."""
    weights_int4: Int4 | None = None
    fp16: Lossy | None = None
    """Half precision inside the model. Inputs and outputs stay float32."""
    int16: Lossy | None = None
    """Products and convolutions in [16-bit integers](kernels.md#int16), on x86-64. Other targets skip it."""
    nchwc: bool | None = None
    """Does nothing: [ortsmith's kernels](kernels.md) choose the layout."""
    portable: bool | None = None
    """Leaves out [ortsmith's kernels](kernels.md), so that any ONNX Runtime of that version loads the file."""
    auto: Auto | None = None

    @property
    def name(self) -> str:
        return next(name for name, value in self if value is not None)

    @property
    def options(self) -> Any:
        return getattr(self, self.name)

    @property
    def is_lossy(self) -> bool:
        return isinstance(self.options, Lossy)

    @property
    def kept_float(self) -> tuple[str, ...]:
        return tuple(getattr(self.options, "keep_float", ()))

    def keeping_float(self, nodes: Sequence[str]) -> Self:
        options = self.options.model_copy(update={"keep_float": tuple(nodes)})
        return self.model_copy(update={self.name: options})

    def __str__(self) -> str:
        written = self.model_dump(mode="json")
        if isinstance(written, str):
            return written
        options = written[self.name]
        if count := len(self.kept_float):
            options["keep_float"] = f"{count} node{'s' * (count > 1)}"
        return f"{self.name} {json.dumps(options, ensure_ascii=False)}".replace('"', "")

    @model_serializer(mode="wrap")
    def _as_written(self, _: SerializerFunctionWrapHandler) -> Any:
        value = self.options
        options = value.model_dump(exclude_defaults=True) if isinstance(value, Settings) else value
        return self.name if options is True or options == {} else {self.name: options}

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        if value in (*INTERFACE, "opset"):
            raise ValueError(f"`{value}` needs a value: write `{value}: ...`")
        is_switch = value in cls.model_fields and cls.model_fields[value].annotation == bool | None
        return {value: True if is_switch else {}}

    @model_validator(mode="after")
    def _one_transform(self) -> Self:
        given = [value for _, value in self if value is not None]
        if not given:
            raise ValueError("this step is empty. For a step's defaults, write its name without a colon")
        if len(given) > 1:
            raise ValueError("give each step as an entry of a list, such as `[simplify, {opset: 17}, dynamic_int8]`")
        if not given[0]:
            raise ValueError(f"`{self.name}` would do nothing. Remove the step")
        return self


def _in_order(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    steps = tuple(sorted(steps, key=lambda step: not step.portable))
    names = [step.name for step in steps]
    later = [name for name in names if name not in SHARED]
    if late := next((name for name in names[len(names) - len(later) :] if name in INTERFACE), None):
        raise ValueError(f"`{late}` changes the model's inputs or outputs, so put it before `{later[0]}`")
    if "auto" in later and later != ["auto"]:
        raise ValueError(f"`auto` chooses the steps itself, so only these may go with it: {', '.join(SHARED)}")
    return steps


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Steps = Annotated[
    tuple[Step, ...],
    Field(max_length=32),
    BeforeValidator(_listed, json_schema_input_type=str | Step | tuple[str | Step, ...]),
    AfterValidator(_in_order),
]


def describe_steps(steps: Sequence[Step]) -> str:
    return " + ".join(map(str, steps)) or "no transform"
