"""The settings of one model, and of conversion."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    model_validator,
)

from ortsmith.base.addresses import Address
from ortsmith.base.keys import Sha256
from ortsmith.config.optimize import SHARED, Auto, Step, Steps
from ortsmith.config.preprocess import Preprocess
from ortsmith.config.scenarios import Scenarios
from ortsmith.config.settings import LocalPath, Settings, one_or_more
from ortsmith.config.tolerance import Tolerance

Loss = Literal["cross_entropy", "bce_with_logits", "mse", "l1"]
Level = Literal["disable", "basic", "extended", "all"]


class TrainingSettings(Settings):
    """Also ships what a device needs to train the model, and builds the training API."""

    loss: Loss
    """Compares `output` with a new input, `labels`."""
    trainable: Annotated[tuple[str, ...], *one_or_more(str)] = ("*",)
    """Names of the weights to train, in which `*` stands for any text. The others are frozen."""
    optimizer: Literal["adamw", "sgd"] = "adamw"
    """Both have ONNX Runtime's defaults."""
    output: str | None = None
    """The value that the loss reads: an output, or one inside the graph. Needed if there are several outputs."""
    samples: LocalPath | None = None
    """Batches to verify with: an `.npz` of the inputs and `labels`, or a folder of them. Else labels are random."""
    learning_rate: PositiveFloat = 0.001
    """For verification and benchmarks. An application sets its own."""
    steps: Annotated[int, Field(ge=2, le=10_000)] = 20
    """How many steps verification compares."""
    rtol: Annotated[float, Field(ge=0, le=1)] = 0.001
    """Allowed relative difference of each loss from the stock training wheel's."""


class StateSettings(Settings):
    """How a model runs step after step, each time from the [state](state.md) that the last step left."""

    feed: dict[str, str] | None = None
    """Each output with the input that it feeds. `*` stands for the same text in both. By default, Optimum's caches."""
    steps: Annotated[int, Field(ge=2, le=4096)] = 16
    """How many steps verification and calibration run, unless a sample lists its own."""
    tokens: str | None = None
    """The input that takes the next token. By default, `input_ids` or `decoder_input_ids`."""
    logits: str | None = None
    """The output that picks the next token. By default, `logits`."""

    @model_validator(mode="after")
    def _same_wildcards(self) -> Self:
        for output, fed in (self.feed or {}).items():
            if output.count("*") != fed.count("*"):
                raise ValueError(f"`{output}` and `{fed}` must have the same number of `*`")
        return self


class ModelConvertSettings(Settings):
    """How one model becomes an `.ort` file."""

    level: Level | None = None
    """In place of `convert.level`."""
    leave_out: Annotated[tuple[str, ...], *one_or_more(str, min_length=0, split=True)] = ()
    """Optimizers of ONNX Runtime's that must not run on it, such as `GeluFusionL2`."""
    allow_growth: bool = False
    """Fold every constant, even if that makes the file larger. Each run then has less to compute."""


class Variant(Settings):
    """Another version of a model, shipped as `<model>.<variant>`. What it leaves out is the model's."""

    optimize: Steps | None = None
    """Replaces the model's steps."""
    samples: LocalPath | None = None
    """Replaces the model's samples."""
    preprocess: Preprocess | None = None
    """Replaces the model's preprocessing."""
    shapes: dict[str, tuple[NonNegativeInt, ...]] | None = None
    """Replaces the model's shapes."""
    tolerance: Tolerance | None = None
    """Replaces the model's tolerance."""
    scenarios: Scenarios | None = None
    """Replaces the model's scenarios."""


class ModelSettings(Settings):
    """One model. A plain string stands for `path`."""

    path: LocalPath | None = None
    """The `.onnx` file: on disk, or inside the `pypi` wheel or the `huggingface` repository."""
    url: Address | None = None
    """Download the model from this address."""
    pypi: str | None = None
    """Take the model from this wheel, written `name==version`."""
    huggingface: str | None = None
    """Take the model from this repository, written `owner/name` or `owner/name@revision`."""
    sha256: Sha256 | None = None
    """Digest of the `.onnx` file. Required for `url`, `pypi` and `huggingface`."""
    data_sha256: Sha256 | None = None
    """Digest of the model's external data. Without it, `ortsmith.lock` records the first one seen."""
    samples: LocalPath | None = None
    """[Inputs](samples.md) to verify with: a file or a folder of arrays, images, sound or `test_data_set_*`."""
    preprocess: Preprocess = Preprocess()
    shapes: dict[str, tuple[NonNegativeInt, ...]] = {}
    """Shapes of the generated inputs, by input name, when there are no samples."""
    tolerance: Tolerance | None = None
    """How far outputs may be from the original model's. The default follows each output's precision."""
    state: StateSettings = StateSettings()
    scenarios: Scenarios = {}
    """Inputs to time it on, by name. The first gives the headline, and is what `auto` times."""
    convert: ModelConvertSettings = ModelConvertSettings()
    training: TrainingSettings | None = None
    optimize: Steps = ()
    """`auto`, or the [transforms](transforms.md) to apply. Lossy ones need `samples` and a `tolerance`."""
    variants: dict[str, Variant] = {}
    """More versions to ship and compare, by name."""

    @property
    def auto(self) -> Auto | None:
        return self.optimize[-1].auto if self.optimize else None

    @property
    def interface_steps(self) -> tuple[Step, ...]:
        return tuple(step for step in self.optimize if step.name in SHARED)

    @property
    def allows_loss(self) -> bool:
        return bool(self.samples) and bool(self.tolerance and self.tolerance.is_set)

    @property
    def learns_from_samples(self) -> bool:
        return self.allows_loss and any(step.auto or step.static_int8 or step.balance for step in self.optimize)

    def variant(self, name: str) -> Self:
        changes = {setting: value for setting, value in self.variants[name] if value is not None}
        return self.model_copy(update=changes | {"variants": {}, "training": None})

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        for start, each in {"": self, **{f"variant `{name}`: ": self.variant(name) for name in self.variants}}.items():
            if not each.allows_loss and (step := next((step for step in each.optimize if step.is_lossy), None)):
                raise ValueError(
                    f"{start}`{step.name}` changes the outputs, so it needs real `samples` and a `tolerance`, "
                    "such as `{min_cosine: 0.99}`"
                )
            if each.tolerance and each.tolerance.min_accuracy is not None and not each.samples:
                raise ValueError(f"{start}`min_accuracy` needs `samples` with a `labels` array")
        timed_samples = any(scenario.samples for scenario in self.scenarios.values())
        if self.preprocess != Preprocess() and not (self.samples or self.variants or timed_samples):
            raise ValueError("`preprocess` needs `samples`: the file or folder to read")
        return self

    @property
    def read_files(self) -> dict[str, Path]:
        """Besides the model and its samples, by setting."""
        function, metric = self.preprocess.function, self.tolerance and self.tolerance.metric
        named = {
            "preprocess.function": function and function.file,
            "preprocess.classes": self.preprocess.classes,
            "tolerance.metric": metric and metric.function.file,
        }
        return {setting: path for setting, path in named.items() if path}

    @property
    def is_remote(self) -> bool:
        return bool(self.url or self.pypi or self.huggingface)

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(map(bool, (self.url, self.pypi, self.huggingface))) > 1:
            raise ValueError("give only one of `url`, `pypi` and `huggingface`")
        if bool(self.url) == bool(self.path):
            raise ValueError("give either `path` or `url`")
        return self


class ConvertSettings(Settings):
    """How models become `.ort` files."""

    style: Literal["Fixed", "Runtime"] = "Fixed"
    """`Fixed` bakes optimizations in. `Runtime` saves them to apply at load, in a larger, extended minimal build."""
    level: Level = "all"
    """ONNX Runtime's graph optimization level."""
