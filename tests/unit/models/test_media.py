"""Images, sound and the user's own function as samples."""

import numpy as np
import pytest
import soundfile
from PIL import Image

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.models import StateSettings
from ortsmith.config.preprocess import Preprocess
from ortsmith.models.cases.samples import load_samples
from ortsmith.models.cases.stepper import Stepper
from ortsmith.models.graph.onnx_file import read_onnx_file
from support.conversions import converted, model, save

RED = (255, 0, 0)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "samples").mkdir()
    return tmp_path / "samples"


def loaded(folder, inputs, outputs="float[1, 2] y", feed=None, **preprocess):
    path = save(model(f"g ({inputs}) => ({outputs}) {{ y = Neg(x) }}"), folder.parent / "m.onnx")
    file = read_onnx_file(path, "m", folder.parent)
    stepper = Stepper.of(file, StateSettings(feed=feed))
    return list(load_samples(folder, file, (), stepper, Preprocess(**preprocess)))


def picture(path, colour=RED, size=(12, 8), mode="RGB"):
    path.parent.mkdir(exist_ok=True)
    Image.new(mode, size, colour).save(path)


def test_a_folder_of_jpeg_files_needs_no_setting(folder):
    picture(folder / "a.JPG")
    (folder / "._a.JPG").write_text("macOS's metadata")
    result = converted(
        folder.parent, model("g (float[n,3,4,4] x) => (float[n,3,4,4] y) { y = Neg(x) }"), samples=folder
    )
    assert result.record.cases == 1
    assert result.inputs()["x"].mean((0, 2, 3)) == pytest.approx([1, 0, 0], abs=0.01)


def test_size_layout_order_mean_and_deviation(folder):
    picture(folder / "a.png", (*RED, 255), mode="RGBA")
    image = {"size": [2, 6], "channels": "BGR", "mean": [0.5, 0, 0], "std": 0.5}
    (sample,) = loaded(folder, "float[n, h, w, 3] x", image=image)
    assert sample.inputs["x"].shape == (1, 2, 6, 3)
    assert sample.inputs["x"][0, 0, 0].tolist() == [-1, 0, 2]
    (sample,) = loaded(folder, "uint8[3, 12, 12] x", image={"fit": "pad"})
    assert sample.inputs["x"][0, [0, 6], 0].tolist() == [114, 255]


def test_a_phones_rotation_and_16_bits(folder):
    exif = Image.Exif()
    exif[0x0112] = 6  # a quarter turn clockwise
    Image.fromarray(np.array([[0, 128 * 256]], np.uint16)).save(folder / "a.png", exif=exif)
    (sample,) = loaded(folder, "uint8[1, 1, 2, 1] x")
    assert sample.inputs["x"].ravel().tolist() == [0, 128]


@pytest.mark.parametrize(
    ("names", "listed", "labels"),
    [
        (("cat", "dog"), None, [0, 1]),
        (("10", "7"), None, [10, 7]),
        (("cat", "dog"), "\ufeffdog\r\nfox\r\ncat\r\n", [2, 0]),
        (("cat", "dog", "fox"), None, [None] * 3),
    ],
)
def test_class_folders_are_labels(folder, names, listed, labels):
    for name in names:
        picture(folder / name / "a.png")
    (classes := folder.parent / "classes.txt").write_bytes((listed or "").encode())
    samples = loaded(folder, "float[1, 3, 4, 4] x", classes=listed and classes)
    assert [each.labels if each.labels is None else each.labels.item() for each in samples] == labels


def test_sound_is_mixed_resampled_and_cut_or_streamed(folder):
    tone = np.sin(2 * np.pi * 440 * np.arange(44100) / 44100)
    soundfile.write(folder / "a.wav", np.stack([tone * 0.8, tone * 0.2], 1), 44100, "PCM_24")
    (sample,) = loaded(folder, "float[n, t] x, int64 sr")
    assert (sample.inputs["x"].shape, sample.inputs["sr"]) == ((1, 16000), 16000)
    assert np.abs(np.fft.rfft(sample.inputs["x"][0])).argmax() == 440
    assert sample.inputs["x"].std() == pytest.approx(0.5 / 2**0.5, rel=0.01)
    assert loaded(folder, "float[1, 1, 20000] x")[0].inputs["x"].shape == (1, 1, 20000)
    (stream,) = loaded(folder, "float[n, t] x, float[n, 2] h", feed={"y": "h"}, audio={"length": 512})
    assert np.array_equal(stream.later[0]["x"], sample.inputs["x"][:, 512:1024])
    assert len(stream.later) == 31


def test_a_function_reads_any_file_and_may_yield_many(folder):
    (folder / "rows.txt").write_text("1 2\n3 4\n")
    (file := folder.parent / "read.py").write_text(
        "def rows(path):\n    for line in path.read_text().splitlines():\n"
        "        yield {'x': [[*map(int, line.split())]], 'labels': 1}\n"
    )
    samples = loaded(folder, "float[1, 2] x", function=f"{file}:rows")
    assert [(each.inputs["x"].tolist(), each.labels.item()) for each in samples] == [([[1, 2]], 1), ([[3, 4]], 1)]
    with pytest.raises(OrtsmithError, match=r"has no function `row`. Did you mean"):
        loaded(folder, "float[1, 2] x", function=f"{file}:row")
    (folder / "rows.txt").write_text("one two\n")
    with pytest.raises(OrtsmithError, match=r"rows.txt: .*rows fails at line 3: ValueError"):
        loaded(folder, "float[1, 2] x", function=f"{file}:rows")


@pytest.mark.parametrize(
    ("name", "content", "inputs", "message"),
    [
        ("a.jpg", b"", "float[1, 3, 4, 4] x", "a.jpg cannot be read as an image"),
        ("a.jpg", b"version https://git-lfs", "float[1, 3, 4, 4] x", "Git LFS pointer"),
        ("a.jpg", b"", "float[1, 4] x", "is an image, but `x` is"),
        ("a.wav", b"RIFF", "float[1, t] x", "a.wav cannot be read as sound"),
        ("a.wav", b"RIFF", "float[1, 80, 3000] x", "is a waveform, but .*`preprocess.function`"),
        ("a.csv", b"1", "float[1] x", "For other files, set `preprocess.function`"),
    ],
)
def test_a_file_that_does_not_fit_is_named(folder, name, content, inputs, message):
    (folder / name).write_bytes(content)
    with pytest.raises(OrtsmithError, match=message):
        loaded(folder, inputs)
