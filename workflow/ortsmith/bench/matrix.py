"""Which sets of session options a model is timed with."""

import itertools

from ortsmith.config.benchmark import BenchmarkSettings
from ortsmith.outcomes import Features
from ortsmith.verify.options import SessionOptions

WORTH_MAPPING_BYTES = 4_000_000


def options_for(settings: BenchmarkSettings, cores: int, features: Features, model_bytes: int) -> list[SessionOptions]:
    """The first is the headline's."""
    matrix = settings.matrix
    matrix["threads"] = tuple(sorted({count for count in settings.threads if count <= cores})) or (cores,)
    matrix["provider"] = matrix["provider"] or ("cpu", *features.providers)
    matrix["loading"] = matrix["loading"] or (("path", "mapped") if model_bytes >= WORTH_MAPPING_BYTES else ("path",))
    combinations = [dict(zip(matrix, values, strict=True)) for values in itertools.product(*matrix.values())]
    return list(map(SessionOptions.model_validate, combinations))
