"""Which operators and models a library's bytes are for. Light to import, for the command line."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from ortsmith.plan.operators.parse import read_operators
from ortsmith.plan.operators.required import ONNX, Operator, RequiredOperators
from ortsmith.plan.results import Results
from ortsmith.plan.runtime import Sizes


@dataclass(frozen=True)
class Kernel:
    name: str
    first: int
    last: int | None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads `ai.onnx;7-12;Add`, or `ai.onnx;14-;Add` for an open range."""
        domain, opsets, operator = text.split(";")
        first, _, last = opsets.partition("-")
        return cls(operator_name(domain, operator), int(first), int(last) if last else None)

    def serves(self, opset: int) -> bool:
        return self.first <= opset and (self.last is None or opset <= self.last)


def operator_name(domain: str, operator: str) -> str:
    """`Add` for a standard operator, `com.microsoft.Gelu` for any other."""
    return operator if domain == ONNX else f"{domain}.{operator}"


def uses_by_model(results: Results, target: str) -> dict[str, RequiredOperators]:
    """By slug. The models must have been converted."""
    platform = results.plan.targets[target].target
    return {
        slug: read_operators(results.conversion(model).operators(model.ort_name(platform)))
        for slug, model in results.plan.models.items()
    }


def bytes_by_operator(sizes: Sizes) -> dict[str, int]:
    """What each operator adds, largest first: the bytes that only its kernels need."""
    return _bytes_by_owner(sizes, lambda kernel: kernel.name, ())


def bytes_by_model(sizes: Sizes, uses: Mapping[str, Iterable[Operator]]) -> dict[str, int]:
    """What each model adds, largest first: the bytes that only kernels which it alone uses need."""
    users: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for model, model_uses in uses.items():
        for use in model_uses:
            users[operator_name(use.domain, use.name)].append((use.opset, model))

    def sole_user(kernel: Kernel) -> str | None:
        models = {model for opset, model in users[kernel.name] if kernel.serves(opset)}
        return models.pop() if len(models) == 1 else None

    return _bytes_by_owner(sizes, sole_user, uses)


def bytes_beyond(sizes: Sizes, wanted: Iterable[Operator], present: Iterable[Operator]) -> int | None:
    """The bytes of kernels that a runtime for the `present` operators would gain by the `wanted` ones."""
    if not sizes.kernel_groups:
        return None
    kernels = {text: Kernel.parse(text) for group, _ in sizes.kernel_groups for text in group}

    def serving(operators: Iterable[Operator]) -> set[str]:
        uses = [(operator_name(each.domain, each.name), each.opset) for each in operators]
        return {
            text
            for text, each in kernels.items()
            if any(each.name == name and each.serves(opset) for name, opset in uses)
        }

    new, old = serving(wanted), serving(present)
    return sum(size for group, size in sizes.kernel_groups if new.intersection(group) and old.isdisjoint(group))


def format_size(size: int) -> str:
    """In the decimal units that `build.max_size` takes."""
    if size < 1000:
        return f"{size} B"
    return f"{size / 1e3:.1f} kB" if size < 999_950 else f"{size / 1e6:,.2f} MB"


def _bytes_by_owner(sizes: Sizes, owner_of: Callable[[Kernel], str | None], known: Iterable[str]) -> dict[str, int]:
    """Empty where the engine cannot tell, so that unknown is never shown as zero."""
    if not sizes.kernel_groups:
        return {}
    kernels = {text for group, _ in sizes.kernel_groups for text in group}
    owners = {text: owner_of(Kernel.parse(text)) for text in kernels}
    totals = Counter(dict.fromkeys(sorted({*known, *filter(None, owners.values())}), 0))
    for group, size in sizes.kernel_groups:
        sharing = {owners[text] for text in group}
        if len(sharing) == 1 and (owner := sharing.pop()):
            totals[owner] += size
    return dict(totals.most_common())
