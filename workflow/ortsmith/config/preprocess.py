"""How files of images, sound or anything else become a model's inputs."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from ortsmith.config.functions import UserFunction
from ortsmith.config.settings import LocalPath, Settings, one_or_more

Side = Annotated[int, Field(ge=1, le=8192)]


class ImageSettings(Settings):
    """For JPEG, PNG, BMP, WebP and TIFF files. A value becomes `(pixel / scale - mean) / std`."""

    size: Annotated[tuple[Side, ...], *one_or_more(Side), Field(max_length=2)] | None = None
    """One side, or the height and width. By default the input's, or 224 where that is dynamic."""
    fit: Literal["crop", "stretch", "pad"] = "crop"
    """For other proportions: keep the center, distort the image, or add grey bars."""
    crop_fraction: Annotated[float, Field(ge=0.1, le=1)] = 1
    """How much of the shorter side `crop` keeps. ImageNet classifiers often use 0.875."""
    layout: Literal["NCHW", "NHWC"] | None = None
    """By default, the input's axis of size 1 or 3 holds the channels."""
    channels: Literal["RGB", "BGR"] = "RGB"
    """An input with one channel gets grey."""
    scale: PositiveFloat | None = None
    """By default 255, or 1 for an input of integers."""
    mean: Annotated[tuple[float, ...], *one_or_more(float)] = (0,)
    """One for all channels, or one for each."""
    std: Annotated[tuple[PositiveFloat, ...], *one_or_more(PositiveFloat)] = (1,)
    """The standard deviation, in the same way."""


class AudioSettings(Settings):
    """For WAV, FLAC and Ogg files, which become one channel between -1 and 1."""

    rate: Annotated[int, Field(ge=1000, le=384_000)] = 16000
    """Files are resampled to it. An input named `sr` or `sample_rate` gets it too."""
    length: Annotated[int, Field(ge=1, le=2**26)] | None = None
    """In samples. A file is cut or padded to it, or, with `state`, split into steps. By default the input's."""


class Preprocess(Settings):
    """How the files under `samples` become [inputs](samples.md)."""

    image: ImageSettings = ImageSettings()
    audio: AudioSettings = AudioSettings()
    classes: LocalPath | None = None
    """A text file with a class's name on each line, which numbers the class folders."""
    function: UserFunction | None = None
    """`file.py:name`. It gets each file's path, and returns a `dict` of arrays by input name, or yields several."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.function and (self.image, self.audio) != (ImageSettings(), AudioSettings()):
            raise ValueError("`function` reads the files itself, so remove `image` and `audio`")
        return self
