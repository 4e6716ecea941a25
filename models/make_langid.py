"""Trains the example language classifier and writes `langid.onnx` and `langid.npz` beside this file.

Needs scikit-learn, skl2onnx and PyYAML. Sixty sentences make an example, not a classifier to rely on.
"""

from pathlib import Path

import numpy as np
import onnx
import yaml
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline

HERE = Path(__file__).parent

# A run of letters in any script, for Python and for RE2, whose \w is ASCII only.
PYTHON_WORD = r"[^\W\d_]+"
RE2_WORD = r"\p{L}+"

# None of these is trained on. Model-labelled, like the training sentences.
SAMPLES = {
    "Wir haben für die Kinder ein schönes Buch gekauft.": "de",
    "Where is the book that you left at home?": "en",
    "Los niños están en la cocina con mi hermano.": "es",
    "Mon frère a mangé le pain à la maison.": "fr",
    "Perché il treno è ancora in città?": "it",
    "Мой брат сегодня читает книгу дома.": "ru",
}


def train() -> Pipeline:
    by_language = yaml.safe_load((HERE / "langid_sentences.yaml").read_text(encoding="utf-8"))
    # `lowercase=True` would export a StringNormalizer, which needs a locale that phones and containers lack.
    # So the classifier learns the usual spellings of each word instead.
    examples = [
        (spelling, language)
        for language, sentences in by_language.items()
        for sentence in sentences
        for spelling in (sentence, sentence.lower(), sentence.title())
    ]
    pipeline = make_pipeline(TfidfVectorizer(lowercase=False, token_pattern=PYTHON_WORD), MultinomialNB(alpha=0.1))
    return pipeline.fit(*zip(*examples, strict=True))


def name_classes_in_an_attribute(model: onnx.ModelProto) -> None:
    """ONNX Runtime 1.23 and 1.24 cannot load an `.ort` file with the string weights that skl2onnx writes."""
    (classes,) = (tensor for tensor in model.graph.initializer if tensor.data_type == onnx.TensorProto.STRING)
    (lookup,) = (node for node in model.graph.node if classes.name in node.input)
    names = list(classes.string_data)
    mapper = onnx.helper.make_node(
        "CategoryMapper",
        lookup.input[1:],
        lookup.output,
        domain="ai.onnx.ml",
        cats_int64s=list(range(len(names))),
        cats_strings=names,
    )
    lookup.CopyFrom(mapper)
    model.graph.initializer.remove(classes)


def main() -> None:
    model = to_onnx(
        train(),
        name="langid",
        initial_types=[("text", StringTensorType([None]))],
        options={TfidfVectorizer: {"tokenexp": RE2_WORD}},
        target_opset={"": 18, "ai.onnx.ml": 1},
    )
    name_classes_in_an_attribute(model)
    (HERE / "langid.onnx").write_bytes(model.SerializeToString())
    np.savez(HERE / "langid.npz", text=np.array(list(SAMPLES)))


if __name__ == "__main__":
    main()
