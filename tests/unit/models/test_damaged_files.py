"""Seeded damage to the binary files that users hand over: each is read, or refused with its name."""

import random

import numpy as np
import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.models.ort.ort_file import read_ort_file
from support.conversions import converted, floats, model, save

pytestmark = pytest.mark.usefixtures("unforked")

SOURCE = model(
    """g (float[1,2] x, bool c) => (float[1,2] y) {
        m = MatMul(x, w)
        y = If <then_branch = t () => (float[1,2] a) { a = Abs(m) },
                else_branch = e () => (float[1,2] b) { b = Neg(m) }> (c)
    }""",
    w=floats(2, 2),
)
ROUNDS = 25


def count_refusals(path, read, rounds=ROUNDS):
    whole, generator, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(rounds):
        data = bytearray(whole)
        at = generator.randrange(len(data))
        if generator.random() < 0.1:
            del data[at:]
        else:
            data[at : at + 1] = bytes([generator.choice([0, 1, 0x7F, 0x80, 0xFF, generator.randrange(256)])])
        path.write_bytes(data)
        try:
            read()
        except OrtsmithError as error:
            assert str(error).startswith((str(path), "models.m: "))
            refused += 1
    return refused


def test_a_damaged_ort_file(tmp_path):
    path = converted(tmp_path, SOURCE).files.ort("x86")
    assert count_refusals(path, lambda: read_ort_file(path).required.text, 7 * ROUNDS)


@pytest.mark.forks
def test_a_damaged_model(tmp_path):
    path = save(SOURCE, tmp_path / "m.onnx")
    assert count_refusals(path, lambda: converted(tmp_path, path))


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_damaged_samples(tmp_path, write):
    path, source = tmp_path / "s.npz", save(SOURCE, tmp_path / "m.onnx")
    write(path, x=floats(1, 2), c=True)
    assert count_refusals(path, lambda: converted(tmp_path, source, samples=path))
