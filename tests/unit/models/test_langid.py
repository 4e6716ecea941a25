"""The committed language classifier is the one that its script trains."""

import runpy

import numpy as np
import pytest
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn.feature_extraction.text import TfidfVectorizer

from ortsmith.base.package import PROJECT
from ortsmith.models.graph.sessions import onnxruntime
from support.conversions import converted
from support.judging import verdict_of

MODELS = PROJECT / "models"


def test_it_agrees_with_scikit_learn(tmp_path):
    script = runpy.run_path(str(MODELS / "make_langid.py"))
    pipeline = script["train"]()
    given = converted(tmp_path / "given", MODELS / "langid.onnx", samples=MODELS / "langid.npz")
    generated = converted(tmp_path / "generated", MODELS / "langid.onnx")
    assert dict(zip(given.inputs()["text"], given.expected()["output_label"], strict=True)) == script["SAMPLES"]
    assert "StringNormalizer" not in given.names()
    for result, case in ((given, 0), (generated, 0), (generated, 1)):
        rows = [[row[name] for name in pipeline.classes_] for row in result.expected(case)["output_probability"]]
        np.testing.assert_allclose(rows, pipeline.predict_proba(result.inputs(case)["text"]), atol=1e-5)
        assert np.max(rows) > 0.25, "the text missed the vocabulary, so every language is as likely"


def test_the_converters_own_token_pattern_would_misread_russian():
    script = runpy.run_path(str(MODELS / "make_langid.py"))
    pipeline = script["train"]().set_params(tfidfvectorizer__token_pattern=TfidfVectorizer().token_pattern)
    russian = np.array([text for text, language in script["SAMPLES"].items() if language == "ru"], dtype=object)
    default = to_onnx(pipeline, initial_types=[("text", StringTensorType([None]))], target_opset=18)

    def labels(model):
        return list(onnxruntime.InferenceSession(model).run(None, {"text": russian})[0])

    assert labels(MODELS / "langid.onnx") == list(pipeline.predict(russian)) == ["ru"]
    assert labels(default.SerializeToString()) != ["ru"]


def test_scikit_learns_default_vectorizer_works_beyond_ascii(tmp_path):
    texts = ["École été", "Жук жарко", "plain words"]
    vectorizer = TfidfVectorizer().fit(texts)
    asked = np.array(["ÉCOLE, ЖУК!", "ÉTÉ words ЖАРКО я"])
    np.save(tmp_path / "text.npy", asked)
    source = to_onnx(vectorizer, initial_types=[("text", StringTensorType([None]))], target_opset=18)
    result = converted(tmp_path, source, samples=tmp_path / "text.npy")
    assert result.expected()["variable"] == pytest.approx(vectorizer.transform(asked).toarray(), abs=1e-6)
    assert verdict_of(result).status == "passed"
