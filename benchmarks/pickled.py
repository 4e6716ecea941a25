"""The language service on scikit-learn, to compare with."""

import os
import pickle
from pathlib import Path

from api import create_app

pipeline = pickle.loads(Path(os.environ["LANGID_MODEL"]).read_bytes())
languages = pipeline.classes_.tolist()


def classify(texts: list[str]) -> list[dict[str, float]]:
    return [dict(zip(languages, row, strict=True)) for row in pipeline.predict_proba(texts).tolist()]


app = create_app(classify)
