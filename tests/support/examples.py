"""What the examples ask their users to bring."""

import subprocess
import sys
import tempfile

import numpy as np
import soundfile
from PIL import Image
from sklearn.datasets import load_sample_images

from ortsmith.base import seals
from ortsmith.base.cache import Cache
from ortsmith.base.keys import key_of

EXPORTER = ("torch==2.13.0", "optimum-onnx[onnxruntime]==0.1.0", "transformers==4.57.6")
EXPORT = ("export", "onnx", "--model", "distilbert/distilgpt2", "--task", "text-generation-with-past")
NEEDS_SAMPLES = ("samples", "preprocess", "tolerance", "optimize")


def distilgpt2():
    """Exported as the example's config says, and kept with the user's downloads."""

    def export(folder):
        with tempfile.TemporaryDirectory() as venv:
            subprocess.run([sys.executable, "-m", "venv", venv], check=True)
            subprocess.run([f"{venv}/bin/pip", "install", "--quiet", "--no-compile", *EXPORTER], check=True)
            subprocess.run([f"{venv}/bin/optimum-cli", *EXPORT, folder], check=True)

    return seals.ensure_folder(Cache.of_user().downloads / f"optimum-{key_of(EXPORTER, EXPORT)}", export)


def without_samples(models):
    return {name: {key: x for key, x in each.items() if key not in NEEDS_SAMPLES} for name, each in models.items()}


def write_recording(folder):
    folder.mkdir()
    seconds = np.arange(2 * 44100) / 44100
    soundfile.write(folder / "sweep.wav", np.sin(2000 * seconds**2) / 2, 44100)


def write_photos(folder):
    folder.mkdir()
    for number, pixels in enumerate(load_sample_images().images):
        for shift in range(0, 160, 20):
            Image.fromarray(pixels[shift // 4 :, shift : shift + 480]).save(folder / f"{number}-{shift:03}.jpg")
