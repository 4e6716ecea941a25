"""Real inputs for the benchmark's models, made from pinned files."""

import random
import wave
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from tokenizers import Tokenizer

from benchmarks.fetched import package, pinned
from ortsmith.base import seals

Sample = dict[str, NDArray[np.generic]]

COUNT, FEW = 64, 16
SENTENCES = Path(__file__).with_name("sentences.txt").read_text(encoding="utf-8").splitlines()
TOKENIZER_SHA256 = "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"
# Thirty seconds of a conversation, from pyannote.audio (MIT licence).
SPEECH = ("pyannote.audio==3.3.2", "pyannote/audio/sample/sample.wav")
SPEECH_SHA256 = "c319b4abca767b124e41432d364fd7df006cb26bb79d09326c487d606a134e6e"
# From scikit-image's data: by NASA, SpaceX, Stefan van der Walt and Rachel Michetti (public domain or CC0).
PHOTOGRAPHS = {
    "astronaut.png": "88431cd9653ccd539741b555fb0a46b61558b301d4110412b5bc28b5e3ea6cb5",
    "rocket.jpg": "c2dd0de7c538df8d111e479619b129464d0269d0ae5fd18ca91d33a7fdfea95c",
    "chelsea.png": "596aa1e7cb875eb79f437e310381d26b338a81c2da23439704a73c4651e8c4bb",
    "coffee.png": "cc02f8ca188b167c775a7101b5d767d1e71792cf762c33d6fa15a4599b5a8de7",
}


def store(samples: Iterable[Sample], folder: Path) -> str:
    def fill(folder: Path) -> None:
        (folder / "samples").mkdir()
        for number, sample in enumerate(samples):
            np.savez(folder / f"samples/{number}.npz", **sample)

    # The seal's own files change, and would be part of the key of each recorded choice.
    return str(seals.ensure_folder(folder, fill) / "samples")


def file_bytes(tree: Path) -> Iterator[Sample]:
    """The first and last kilobyte of files of as many kinds as the tree has."""
    by_suffix: dict[str, list[Path]] = {}
    for path in sorted(tree.rglob("*.*")):
        if path.is_file() and 2500 < path.stat().st_size < 2**20:
            by_suffix.setdefault(path.suffix, []).append(path)
    chooser = random.Random(0)
    kinds = sorted(by_suffix, key=lambda suffix: -len(by_suffix[suffix]))[: COUNT // 2]
    for suffix in kinds * 2:
        content = chooser.choice(by_suffix[suffix]).read_bytes().strip()
        yield {"bytes": np.array([list(content[:1024] + content[-1024:])], np.int32)}


def text_lines() -> Iterator[Sample]:
    """Rendered words, half of them upside down, scaled and padded as RapidOCR does."""
    chooser = random.Random(0)
    for sentence in SENTENCES[:COUNT]:
        text = " ".join(sentence.split()[1 : chooser.randint(3, 5)])
        font = ImageFont.load_default(chooser.randint(20, 40))
        _, _, right, bottom = map(int, font.getbbox(text))
        paper, ink = (tuple(chooser.randint(*span) for _ in "rgb") for span in ((190, 255), (0, 80)))
        image = Image.new("RGB", (right + 8, bottom + 6), paper)
        ImageDraw.Draw(image).text((4, 0), text, ink, font)
        width = min(192, round(48 * image.width / image.height))
        image = image.rotate(chooser.choice((0, 180))).resize((width, 48))
        line = np.zeros((1, 3, 48, 192), np.float32)
        line[0, :, :, :width] = np.asarray(image).transpose(2, 0, 1) / 127.5 - 1
        yield {"x": line}


def speech(model: Path) -> Iterator[Sample]:
    """Windows of a recording, each with the state that the model has reached by then."""
    audio = _recording()
    session, state = onnxruntime.InferenceSession(str(model)), np.zeros((2, 1, 128), np.float32)
    starts = range(0, len(audio) - 576, 512)
    kept = starts[:: len(starts) // COUNT][:COUNT]
    for start in starts:
        sample = {"input": audio[None, start : start + 576], "state": state, "sr": np.array(16000)}
        state = session.run(None, sample)[1]
        if start in kept:
            yield sample


def spectrograms() -> Iterator[Sample]:
    """Whisper's log-mel features of the recording, from several starting points."""
    audio, window = _recording(), np.hanning(401)[:-1]
    # Slaney's scale is linear up to 1 kHz, which is 15 mel, and logarithmic above.
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, 82)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step))
    triangles = np.lib.stride_tricks.sliding_window_view(edges, 3)
    bank = np.array([np.interp(np.arange(201) * 40, each, (0, 2 / (each[2] - each[0]), 0)) for each in triangles])
    for start in range(0, len(audio), len(audio) // FEW)[:FEW]:
        padded = np.pad(np.roll(audio, -start), 200, "reflect")
        frames = np.lib.stride_tricks.sliding_window_view(padded, 400)[::160][:3000]
        power = np.log10(np.maximum(bank @ np.abs(np.fft.rfft(frames * window)).T ** 2, 1e-10))
        yield {"input_features": ((np.maximum(power, power.max() - 8) + 4) / 4)[None].astype(np.float32)}


def photographs() -> Iterator[Sample]:
    """Square cuts, scaled as for ImageNet."""
    chooser, folder = random.Random(0), package("scikit-image==0.26.0") / "skimage/data"
    images = [Image.open(pinned(folder / name, sha256)).convert("RGB") for name, sha256 in PHOTOGRAPHS.items()]
    for number in range(COUNT):
        image = images[number // 2 % len(images)]  # `auto` holds every other sample out
        side = round(min(image.size) * chooser.uniform(0.6, 1))
        left, top = (chooser.randint(0, length - side) for length in image.size)
        pixels = np.asarray(image.resize((224, 224), box=(left, top, left + side, top + side))) / 255
        scaled = (pixels - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        yield {"image": np.ascontiguousarray(scaled.transpose(2, 0, 1)[None], np.float32)}


def sentences(tokens: int | None = None) -> Iterator[Sample]:
    """With `tokens`, each is followed by the next ones and cut to that length."""
    path = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "tokenizer.json"))
    tokenizer = Tokenizer.from_file(str(pinned(path, TOKENIZER_SHA256)))
    tokenizer.padding = None
    encoder = tokenizer.compile()
    for number, sentence in enumerate(SENTENCES[:COUNT]):
        *start, end = encoder.encode(" ".join((SENTENCES * 2)[number:]) if tokens else sentence).ids
        ids = np.array([[*start[: tokens and tokens - 1], end]])
        yield {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def _recording() -> NDArray[np.float32]:
    requirement, member = SPEECH
    with wave.open(str(pinned(package(requirement) / member, SPEECH_SHA256))) as recording:
        return np.frombuffer(recording.readframes(recording.getnframes()), "<i2").astype(np.float32) / 2**15
