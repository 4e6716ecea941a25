"""Settings of on-device training."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from ortsmith.config.settings import LocalPath, Settings, one_or_more

Loss = Literal["cross_entropy", "bce_with_logits", "mse", "l1"]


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
