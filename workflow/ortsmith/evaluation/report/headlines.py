"""The timings that every summary shows: each scenario's first trial, beside the stock runtime's."""

from collections.abc import Iterator
from typing import Self

from ortsmith.base.records import Record
from ortsmith.evaluation.bench.timings import Generation, Measurement, ModelBenchmark, OperatorTime, Trial, format_ms
from ortsmith.evaluation.report.sizes import format_size
from ortsmith.plan.scenarios import describe_inputs

SHOWN_OPERATORS = 3
ALIKE = 1.03
"""Two processes differ by this much anyway."""


class Figures(Record):
    measurement: Measurement | None
    generation: Generation | None
    failure: str | None

    @classmethod
    def of(cls, trial: Trial) -> Self:
        return cls(measurement=trial.measurement, generation=trial.generation, failure=trial.failure)


class Headline(Record):
    scenario: str | None
    inputs: dict[str, str]
    guessed: tuple[str, ...]
    shipped: Figures
    stock: Figures | None
    operators: tuple[OperatorTime, ...]

    @classmethod
    def of(cls, model: ModelBenchmark) -> Self:
        return cls(
            scenario=model.scenario,
            inputs=model.inputs,
            guessed=model.guessed,
            shipped=Figures.of(model.trials[0]),
            stock=Figures.of(model.stock) if model.stock else None,
            operators=model.operators,
        )

    @property
    def described_inputs(self) -> str:
        return describe_inputs(self.inputs, self.guessed)

    @property
    def stock_pace(self) -> str:
        """How the stock runtime's median compares with the shipped one's."""
        ours, theirs = self.shipped.measurement, self.stock.measurement if self.stock else None
        if not (ours and theirs and ours.latency.p50_ms and theirs.latency.p50_ms):
            return ""
        ratio = theirs.latency.p50_ms / ours.latency.p50_ms
        factor = max(ratio, 1 / ratio)
        return (
            "as fast"
            if factor < ALIKE
            else f"{factor:.2f}\N{MULTIPLICATION SIGN} {'slower' if ratio > 1 else 'faster'}"
        )

    @property
    def notes(self) -> Iterator[str]:
        if not self.shipped.measurement:
            return
        shares = ", ".join(f"{each.operator} {each.share:.0%}" for each in self.operators[:SHOWN_OPERATORS])
        yield f"timed on {self.described_inputs}{f'. Its time goes to {shares}' if shares else ''}"
        if generation := self.shipped.generation:
            stock = f" (stock: {_pace(self.stock.generation)})" if self.stock and self.stock.generation else ""
            yield f"{generation.setting}: {_pace(generation)}{stock}"
        if self.stock and self.stock.failure:
            yield f"no stock figures: {' '.join(self.stock.failure.split()).rstrip('.')}"


def _pace(generation: Generation) -> str:
    memory = f", {format_size(generation.peak_memory_bytes)}" if generation.peak_memory_bytes else ""
    return f"the first in {format_ms(generation.first_token_ms)}, {generation.tokens_per_second:,.1f} tokens/s{memory}"
