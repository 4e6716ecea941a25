"""`POST /predict` with `{"texts": [...]}`, for any classifier."""

import math
import unicodedata
from collections.abc import Callable
from typing import Annotated

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

MAX_TEXTS = 256
MAX_CHARACTERS = 2000
MAX_BODY_BYTES = 8_000_000

Classifier = Callable[[list[str]], list[dict[str, float]]]
"""Gives each text's probability by language."""


class Question(BaseModel):
    texts: Annotated[list[Annotated[str, Field(max_length=MAX_CHARACTERS)]], Field(min_length=1, max_length=MAX_TEXTS)]


class Prediction(BaseModel):
    language: str | None
    """None if no word is known, which leaves every language as likely."""
    probability: float

    @classmethod
    def of(cls, shares: dict[str, float]) -> "Prediction":
        language, share = max(shares.items(), key=lambda entry: entry[1])
        return cls(
            language=None if math.isclose(share, min(shares.values()), rel_tol=1e-5) else language, probability=share
        )


class Answer(BaseModel):
    predictions: list[Prediction]


def create_app(classify: Classifier) -> FastAPI:
    app = FastAPI(title="Language identification")
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)

    # FastAPI's own answer repeats the input, and fails if that is not valid Unicode.
    @app.exception_handler(RequestValidationError)
    def refuse(_: Request, error: RequestValidationError) -> JSONResponse:
        return JSONResponse({"detail": [{"loc": each["loc"], "msg": each["msg"]} for each in error.errors()]}, 422)

    @app.post("/predict")
    def predict(question: Question) -> Answer:
        # An accent that is stored apart from its letter would split the word.
        rows = classify([unicodedata.normalize("NFC", text) for text in question.texts])
        return Answer(predictions=[Prediction.of(row) for row in rows])

    return app
