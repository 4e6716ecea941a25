"""Images and sound as a model's inputs, and the folders that hold them as its labels."""

import logging
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from ortsmith.base.errors import OrtsmithError, did_you_mean
from ortsmith.config.preprocess import AudioSettings, ImageSettings
from ortsmith.models.cases.generate import IMAGE_SIDE
from ortsmith.models.cases.hints import SAMPLE_RATE
from ortsmith.models.cases.interface import Input
from ortsmith.models.cases.values import Tensor, Value
from ortsmith.models.graph.onnx_file import OnnxFile

IMAGES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
SOUNDS = (".wav", ".flac", ".ogg")
GREY = 114
MOST_SECONDS, MOST_FRAMES = 3600, 4096
USE_A_FUNCTION = "Make the inputs with `preprocess.function`."

log = logging.getLogger(__name__)


def read_image(path: Path, inputs: Sequence[Input], settings: ImageSettings, start: str) -> dict[str, Value]:
    from PIL import Image, ImageOps  # slow to import

    wanted = _only(inputs, start)
    shape = wanted.shape or ("",) * 4
    if len(shape) not in (3, 4):
        raise OrtsmithError(f"{start} is an image, but `{wanted.name}` is {wanted.shape_text}. {USE_A_FUNCTION}")
    is_last = settings.layout == "NHWC" if settings.layout else shape[-1] in (1, 3) and shape[-3] not in (1, 3)
    depth, *sides = (shape[-1], *shape[-3:-1]) if is_last else shape[-3:]
    declared = [side if isinstance(side, int) else IMAGE_SIDE for side in sides]
    height, width = (settings.size[0], settings.size[-1]) if settings.size else declared
    mode, resample = "L" if depth == 1 else "RGB", Image.Resampling.BICUBIC
    try:
        with Image.open(path) as opened:
            image = ImageOps.exif_transpose(opened)
            if image.mode.startswith("I;16"):  # converting would clip it at 255
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            image = image.convert(mode)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise OrtsmithError(f"{start} cannot be read as an image: {error}. Remove it, or save it again.") from error
    if settings.fit == "crop":
        image = ImageOps.fit(image, (width, height), resample, bleed=(1 - settings.crop_fraction) / 2)
    elif settings.fit == "pad":
        image = ImageOps.pad(image, (width, height), resample, color=(GREY,) * len(mode))
    else:
        image = image.resize((width, height), resample)
    if {len(settings.mean), len(settings.std)} - {1, len(mode)}:
        raise OrtsmithError(f"{start}: `mean` and `std` need one number, or one for each of {len(mode)} channels.")
    pixels = np.asarray(image, np.float64).reshape(height, width, -1)[..., :: -1 if settings.channels == "BGR" else 1]
    pixels = (pixels / (settings.scale or (255 if wanted.dtype.kind == "f" else 1)) - settings.mean) / settings.std
    pixels = pixels if is_last else pixels.transpose(2, 0, 1)
    return {wanted.name: pixels[None] if len(shape) == 4 else pixels}


def read_sound(
    path: Path, inputs: Sequence[Input], settings: AudioSettings, is_stream: bool, start: str
) -> dict[str, Value]:
    """A stream gets one more axis, which lists its steps."""
    rates: dict[str, Value] = {
        each.name: np.full([1] * len(each.shape or ()), settings.rate)
        for each in inputs
        if SAMPLE_RATE.fullmatch(each.name)
    }
    wanted = _only([each for each in inputs if each.name not in rates], start)
    shape = wanted.shape or ("", "")
    long = [axis for axis, size in enumerate(shape) if size != 1 and (axis or len(shape) == 1)]
    if len(long) != 1:
        raise OrtsmithError(f"{start} is a waveform, but `{wanted.name}` is {wanted.shape_text}. {USE_A_FUNCTION}")
    wave, declared = _waveform(path, settings.rate, start), shape[long[0]]
    if is_stream and not settings.length and isinstance(declared, str):
        raise OrtsmithError(f"{start}: set `preprocess.audio.length` to the number of samples in one step.")
    length = settings.length or (declared if isinstance(declared, int) else len(wave))
    if wanted.dtype.kind == "i":
        wave = np.rint(wave * 2**15).clip(-(2**15), 2**15 - 1)
    frames = np.pad(wave, (0, -len(wave) % length)).reshape(
        -1, *(length if [n] == long else 1 for n in range(len(shape)))
    )
    return rates | {wanted.name: frames[:MOST_FRAMES] if is_stream else frames[0]}


def _waveform(path: Path, rate: int, start: str) -> Tensor:
    import soundfile  # slow to import
    import soxr

    try:
        with path.open("rb") as file, soundfile.SoundFile(file) as sound:
            if not 0 < sound.frames <= MOST_SECONDS * sound.samplerate:
                raise OrtsmithError(f"{start} is empty, or longer than an hour. Remove it, or cut it.")
            wave = sound.read(dtype="float32", always_2d=True).mean(1)
    except soundfile.LibsndfileError as error:
        raise OrtsmithError(f"{start} cannot be read as sound: {error.error_string} Save it again.") from error
    return np.asarray(wave if sound.samplerate == rate else soxr.resample(wave, sound.samplerate, rate))


def _only(inputs: Sequence[Input], start: str) -> Input:
    if len(inputs) != 1:
        names = ", ".join(f"`{each.name}`" for each in inputs) or "none"
        raise OrtsmithError(f"{start} gives one input, and the model takes {names}. {USE_A_FUNCTION}")
    return inputs[0]


def class_numbers(folders: Collection[str], names: Path | None, file: OnnxFile) -> dict[str, int]:
    """Empty if the folders do not look like the model's classes."""
    if names:
        listed = [_composed(line.strip()) for line in _text(names, file).splitlines()]
        for folder in folders:
            if _composed(folder) not in listed:
                raise file.error(f"{names} does not list the folder `{folder}`.{did_you_mean(folder, listed)}")
        return {folder: listed.index(_composed(folder)) for folder in folders}
    if all(folder.isdecimal() for folder in folders):
        return {folder: int(folder) for folder in folders}
    dimensions = file.model.graph.output[0].type.tensor_type.shape.dim
    count = dimensions[-1].dim_value if len(dimensions) > 1 else 0
    if count and max(count, 2) != len(folders):
        message = (
            "%s: its %d folders of samples are not its %d classes. To use them as labels, set `preprocess.classes`."
        )
        log.info(message, file.where, len(folders), count)
        return {}
    return {folder: number for number, folder in enumerate(sorted(folders))}


def _text(path: Path, file: OnnxFile) -> str:
    data = path.read_bytes()
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise file.error(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS stores an accent apart from its letter
