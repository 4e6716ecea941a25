"""The names of values that are stored with their axes in another order than the model has."""

Order = tuple[int, ...]
"""The model's axes as they are stored, outermost first. It is empty for the model's own order."""

_MARK = " with axes "


def stored_name(name: str, order: Order) -> str:
    return f"{name}{_MARK}{''.join(map(str, order))}" if order else name


def model_value(stored: str) -> tuple[str, Order]:
    name, mark, axes = stored.rpartition(_MARK)
    return (name, tuple(map(int, axes))) if mark and axes.isdecimal() else (stored, ())
