"""Stores the inputs that a model is timed on."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ortsmith.base.isolation import Stopped, isolated
from ortsmith.config.models import ModelSettings
from ortsmith.config.scenarios import ScenarioSettings
from ortsmith.models.cases.generate import Generator, Shapes
from ortsmith.models.cases.reference import GIVEN_SECONDS, generated_cases, given_cases, open_reference
from ortsmith.models.cases.runs import Values
from ortsmith.models.cases.samples import load_samples
from ortsmith.models.cases.stepper import Stepper, fed_back
from ortsmith.models.cases.values import describe, read_values, write_values
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.graph.sessions import reason
from ortsmith.plan.conversion import ConversionFolder
from ortsmith.plan.scenarios import Decoding, Scenarios, TimedInputs
from ortsmith.plan.state import Stepping


def store_scenarios(
    file: OnnxFile, settings: ModelSettings, conversion: ConversionFolder, dropped: Collection[str]
) -> None:
    """After the model's cases, the first of which serves a scenario that has no inputs of its own."""
    store = _Store(file, settings, conversion, dropped)
    named = settings.scenarios.items() or [(None, ScenarioSettings())]
    stored = tuple(store.scenario(number, name, scenario) for number, (name, scenario) in enumerate(named))
    Scenarios(scenarios=stored).write(conversion.scenarios)


@dataclass(frozen=True)
class _Store:
    file: OnnxFile
    settings: ModelSettings
    conversion: ConversionFolder
    dropped: Collection[str]

    @cached_property
    def _session(self) -> Any:
        return open_reference(self.file)

    @cached_property
    def _stepper(self) -> Stepper | None:
        return Stepper.of(self.file, self.settings.state)

    def scenario(self, number: int, name: str | None, scenario: ScenarioSettings) -> TimedInputs:
        file = replace(self.file, where=f"{self.file.where}.scenarios.{name}") if name else self.file
        folder = self.conversion.scenarios.with_name(str(number))
        inputs, guessed = self._first(file, scenario)
        path, decoding = folder / "timed.inputs", None
        stepping = Stepping.of(self.conversion)
        if stepping and stepping.tokens:
            if scenario.context:
                inputs = self._prompted(inputs, stepping.tokens, scenario.context)
                guessed = [each for each in guessed if each != stepping.tokens]
            decoding = self._decode(file, scenario, inputs, path, stepping.tokens in guessed)
        elif scenario.model_dump(include={"context", "new_tokens"}, exclude_defaults=True):
            raise file.error("`context` and `new_tokens` are for a model with `state` that generates tokens.")
        if stepping and decoding:
            inputs, guessed = read_values(path), _guessed_in_a_step(stepping, guessed)
        elif scenario.shapes or scenario.samples:
            write_values(path, inputs)
        else:
            path = self.conversion.inputs(0)
        return TimedInputs(
            name=name,
            file=path.relative_to(self.conversion.folder),
            inputs={key: describe(value) for key, value in inputs.items()},
            guessed=tuple(guessed),
            decoding=decoding,
        )

    def _first(self, file: OnnxFile, scenario: ScenarioSettings) -> tuple[Values, list[str]]:
        """Inputs that the original model accepts, and which of them have a guessed size."""
        if scenario.samples:
            samples = load_samples(scenario.samples, file, self.dropped, self._stepper, self.settings.preprocess)
            return next(given_cases(file, samples, self._session)).inputs, []
        if scenario.shapes:
            shapes = self._kept(scenario.shapes)
            return next(generated_cases(file, shapes, self._session, self._stepper)).inputs, self._guessed(shapes)
        inputs = read_values(self.conversion.inputs(0))
        return inputs, [] if self.settings.samples else self._guessed(self._kept(self.settings.shapes))

    def _kept(self, shapes: Shapes) -> Shapes:
        return {name: shape for name, shape in shapes.items() if name not in self.dropped}

    def _guessed(self, shapes: Shapes) -> list[str]:
        generator, supplied = Generator(self.file, shapes), self._stepper.supplied if self._stepper else ()
        return [
            each.name
            for each in generator.inputs
            if each.name not in (*shapes, *supplied)
            and (
                each.kind != "tensor"
                or any(isinstance(size, str) and size not in generator.named_sizes for size in each.shape or ())
            )
        ]

    def _prompted(self, inputs: Values, tokens: str, context: int) -> Values:
        """A first step whose prompt is cut or repeated to that length."""
        assert self._stepper
        prompt = np.asarray(inputs[tokens])
        kept = {name: value for name, value in inputs.items() if name not in self._stepper.supplied}
        return self._stepper.begin(kept | {tokens: np.take(prompt, range(context), axis=-1, mode="wrap")})

    def _decode(
        self, file: OnnxFile, scenario: ScenarioSettings, first: Values, timed: Path, is_guessed: bool
    ) -> Decoding | None:
        """`timed` gets all inputs of the step after the prompt, which is what most of a generation repeats."""
        assert self._stepper
        stepping, session = self._stepper.stepping, self._session
        paths = [timed.with_name(f"{step}.inputs") for step in range(scenario.new_tokens + 1)]
        try:
            count = isolated(lambda: self._write_steps(session, first, paths, timed), GIVEN_SECONDS)
        except (RuntimeError, Stopped) as error:
            if not scenario.context:
                return None  # the prompt fills the model's context, so only the prompt is timed
            raise file.error(
                f"the original model fails on a prompt of {scenario.context} tokens, or on the step after it: "
                f"{reason(error)}.\nGive a smaller `context`."
            ) from error
        growing = [(pair.input, pair.grows) for pair in stepping.pairs if pair.grows is not None and not pair.once]
        lengths = [np.asarray(first[name]).shape[axis] for name, axis in [(str(stepping.tokens), -1), *growing[:1]]]
        return Decoding(
            context=sum(lengths),
            is_guessed=is_guessed,
            carried={pair.input: pair.output for pair in stepping.pairs},
            steps=tuple(path.relative_to(self.conversion.folder) for path in paths[:count]),
        )

    def _write_steps(self, session: Any, inputs: Values, paths: list[Path], timed: Path) -> int:
        """Returns how many ran. Each holds the inputs that change, besides the state, with the original's tokens."""
        assert self._stepper
        names, changes = [output.name for output in session.get_outputs()], inputs
        for step, path in enumerate(paths):
            try:
                outputs = dict(zip(names, session.run(None, inputs), strict=True))
            except Exception:  # the wheel's exceptions have no closer common base
                if step < 2:
                    raise
                return step  # at the end of the model's context
            write_values(path, changes)
            if step == 1:
                write_values(timed, inputs)
            changes = self._stepper.advanced(inputs, outputs)
            inputs = inputs | fed_back(self._stepper.stepping, inputs, outputs) | changes
        return len(paths)


def _guessed_in_a_step(stepping: Stepping, in_the_first: list[str]) -> list[str]:
    """A later step has one token. The guesses about the first live on in its caches."""
    others = [name for name in in_the_first if name != stepping.tokens]
    prompt = stepping.tokens in in_the_first
    caches = [pair.input for pair in stepping.pairs if (others if pair.once else prompt)]
    return [*others, *caches, *([stepping.mask] if stepping.mask and prompt else [])]
