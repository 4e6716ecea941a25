"""Which models wait for a search, as the rules need to know it."""

from ortsmith.layout import Layout
from ortsmith.plan import PlannedModel
from ortsmith.tuning.choices import Choices, Transformed


def unstamped(layout: Layout) -> list[PlannedModel]:
    """The models with `auto` that the search has yet to look at."""
    models = layout.plan.models.values()
    return [model for model in models if model.settings.auto and not layout.tune_stamp(model).exists()]


def needs_search(model: PlannedModel, layout: Layout) -> bool:
    return bool(Choices.of(model, layout).undecided(model, layout.plan))


def is_outdated(model: PlannedModel, layout: Layout) -> bool:
    """Whether its conversion follows no choice that still holds. Choices come after planning, so no key covers them."""
    if not model.settings.auto:
        return False
    followed = Transformed.at(layout.conversion(model).transforms).choices
    return needs_search(model, layout) or followed != Choices.of(model, layout)
