"""Many small models share conversion jobs, since starting a job takes far longer than converting one of them."""

import os
from dataclasses import dataclass

from ortsmith.base.keys import key_of
from ortsmith.models.origin.external import external_files
from ortsmith.plan.plan import Plan, PlannedModel

SIZE = 20
SMALL_BYTES = 2**22


@dataclass(frozen=True)
class Batch:
    models: tuple[PlannedModel, ...]

    @property
    def id(self) -> str:
        return f"batch-{key_of([model.id for model in self.models])}"


def batches_of(plan: Plan) -> list[Batch]:
    """The same whatever is already converted, so that a cluster's jobs find the batches that were submitted."""
    small = list(filter(_is_small, plan.models.values())) if len(plan.models) > SIZE else []
    return [Batch(tuple(small[start : start + SIZE])) for start in range(0, len(small), SIZE)]


def _is_small(model: PlannedModel) -> bool:
    settings = model.settings
    if settings.is_remote or settings.optimize or model.training_key or not settings.path:
        return False
    room = SMALL_BYTES - settings.path.stat().st_size
    if room < 0:  # spares a search of its bytes
        return False
    data = [settings.path.parent / name for name in external_files(settings.path)]
    return sum(path.stat().st_size for path in data if os.path.isfile(path)) <= room  # noqa: PTH113
