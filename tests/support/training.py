"""Small models to train, and labelled batches for them."""

import numpy as np

from support.conversions import model

CLASSIFIER = """g (float[N,8] x) => (float[N,3] probabilities) {{
    h = Gemm(x, body_weight, body_bias)
    a = {activation}(h)
    logits = Gemm(a, head_weight, head_bias)
    probabilities = Softmax(logits) }}"""
CONVOLUTIONAL = """g (float[N,1,6,6] image) => (float[N,1] level) {
    c = Conv(image, filters)
    n = BatchNormalization(c, scale, shift, mean, variance)
    r = Relu(n)
    p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (r)
    f = Flatten(p)
    d, mask = Dropout(f, ratio, dropping)
    m = MatMul(d, dense)
    level = Add(m, offset) }"""


def _weights(**shapes):
    random = np.random.default_rng(1)
    return {name: random.normal(0, 0.3, shape).astype("f") for name, shape in shapes.items()}


def classifier(activation="Relu", opset=17):
    weights = _weights(body_weight=(8, 16), body_bias=16, head_weight=(16, 3), head_bias=3)
    return model(CLASSIFIER.format(activation=activation), opset, **weights)


def convolutional():
    """With batch normalization and dropout, which behave differently in training."""
    weights = _weights(filters=(4, 1, 3, 3), scale=4, shift=4, mean=4, dense=(16, 1), offset=1)
    return model(CONVOLUTIONAL, 17, **weights, variance=np.ones(4, "f"), ratio=np.float32(0.25), dropping=np.True_)


def blobs(count, seed):
    """Points around three centres, labelled by centre."""
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=count)
    return {"x": (np.eye(3, 8)[labels] * 3 + random.normal(size=(count, 8))).astype("f"), "labels": labels}


def write_batches(folder, count=3):
    folder.mkdir()
    for number in range(count):
        np.savez(folder / f"{number}.npz", **blobs(32, number))
