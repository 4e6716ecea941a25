"""Finds a model's state, and makes the inputs of its first step and of each next one."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ortsmith.base.errors import did_you_mean
from ortsmith.config.models import StateSettings
from ortsmith.models.cases.interface import Input, inputs_of, match_name
from ortsmith.models.cases.runs import Values
from ortsmith.models.cases.values import Tensor, shape_of
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.plan.state import Feedback, Stepping

# Optimum's names, and those of ONNX Runtime's own exporters.
CACHES = {"present.*": "past_key_values.*", "present_*": "past_*"}
MASKS = {"decoder_input_ids": "decoder_attention_mask", "input_ids": "attention_mask"}
"""By the usual names of the tokens."""
POSITIONS = ("position_ids", "cache_position")
CACHE_FLAG = "use_cache_branch"
ENCODER_CACHE = re.compile(r"\.encoder\.|_cross_")


@dataclass(frozen=True)
class Stepper:
    file: OnnxFile
    stepping: Stepping
    steps: int
    is_asked_for: bool
    """Else the model's names only look like a cache's."""

    @classmethod
    def of(cls, file: OnnxFile, settings: StateSettings) -> Self | None:
        inputs = {each.name: each for each in inputs_of(file) if each.kind == "tensor"}
        outputs = [each.name for each in file.model.graph.output]
        if settings.feed is None:
            fed = {name: output for each in CACHES.items() for output, name in _pairs(*each, outputs) if name in inputs}
        else:
            fed = _asked_pairs(settings.feed, inputs, outputs, file)
        if not fed:
            if settings.feed is None and settings != StateSettings():
                raise file.error("`state` needs `feed`, such as `{state_out: state_in}`: it has no `present.*` output.")
            return None
        for setting, name, known in (("tokens", settings.tokens, inputs), ("logits", settings.logits, outputs)):
            if name:
                _check_name(f"state.{setting}", name, known, file)
        tokens = settings.tokens or next((name for name in MASKS if name in inputs), None)
        logits = settings.logits or ("logits" if "logits" in outputs else None)
        if (settings.tokens or settings.logits) and not (tokens and logits):
            raise file.error("`state` needs both `tokens` and `logits` to pick the next token.")
        pairs = tuple(
            Feedback(
                output=output,
                input=name,
                grows=_growing_axis(inputs[name], bool(tokens)),
                once=bool(ENCODER_CACHE.search(name)),
            )
            for name, output in fed.items()
        )
        mask = inputs.get(MASKS.get(tokens or "", "attention_mask"))
        spans_the_past = mask and mask.shape and len(mask.shape) == 2 and isinstance(mask.shape[1], str)
        stepping = Stepping(pairs=pairs, cache_flag=CACHE_FLAG if CACHE_FLAG in inputs else None)
        if tokens and logits:
            grows = any(pair.grows is not None for pair in pairs)
            decoding = {
                "tokens": tokens,
                "logits": logits,
                "mask": mask.name if mask and spans_the_past and grows else None,
                "positions": tuple(name for name in POSITIONS if name in inputs),
            }
            stepping = stepping.model_copy(update=decoding)
        return cls(file, stepping, settings.steps, settings != StateSettings())

    @property
    def supplied(self) -> set[str]:
        """The inputs that a first step may leave out."""
        each = self.stepping
        return {*(pair.input for pair in each.pairs), *each.positions, *filter(None, (each.mask, each.cache_flag))}

    def begin(self, given: Values, shapes: Mapping[str, tuple[int, ...]] = {}, sizes: Mapping[str, int] = {}) -> Values:
        """Adds what is left out. `shapes` and the `sizes` of named dimensions can make a cache start with zeros."""
        stepping, inputs = self.stepping, {each.name: each for each in inputs_of(self.file)}
        leading = [stepping.tokens] if stepping.tokens else [name for name in inputs if name in given]
        lead = next(filter(None, (shape_of(given[name]) for name in leading)), (1,))
        made, past = dict(given), 0
        for pair in stepping.pairs:
            state = inputs[pair.input]
            if pair.input not in made:
                shape = shapes.get(pair.input) or self._first_shape(state, pair, lead[0], sizes)
                made[pair.input] = np.zeros(shape, state.dtype)
            if pair.grows is not None and not pair.once:
                past = shape_of(made[pair.input])[pair.grows]
        derived: dict[str | None, Tensor] = {stepping.mask: np.ones((lead[0], past + lead[-1]))}
        for name in stepping.positions:
            positions = past + np.arange(lead[-1])
            derived[name] = positions if len(inputs[name].shape or lead) == 1 else np.tile(positions, (lead[0], 1))
        if stepping.cache_flag:
            derived[stepping.cache_flag] = np.full([1] * len(inputs[stepping.cache_flag].shape or ()), past > 0)
        return {name: value.astype(inputs[name].dtype) for name, value in derived.items() if name} | made

    def advanced(self, inputs: Values, outputs: Values) -> Values:
        """The inputs, besides the state, that the next step has other values for."""
        stepping, changes = self.stepping, Values()
        if stepping.tokens and stepping.logits:
            logits, tokens = np.asarray(outputs[stepping.logits]), np.asarray(inputs[stepping.tokens])
            best = logits.reshape(len(logits), -1, logits.shape[-1])[:, -1].argmax(-1)
            changes[stepping.tokens] = best.reshape(-1, *[1] * (tokens.ndim - 1)).astype(tokens.dtype)
        if stepping.mask:
            changes[stepping.mask] = np.pad(np.asarray(inputs[stepping.mask]), ((0, 0), (0, 1)), constant_values=1)
        for name in stepping.positions:
            changes[name] = np.asarray(inputs[name])[..., -1:] + 1
        if stepping.cache_flag:
            changes[stepping.cache_flag] = np.ones_like(np.asarray(inputs[stepping.cache_flag]))
        return changes

    def _first_shape(self, state: Input, pair: Feedback, batch: int, sizes: Mapping[str, int]) -> list[int]:
        if state.shape is None:
            raise self.file.error(f"the model does not give the rank of `{state.name}`. Set `shapes` or `samples`.")
        return [
            size if isinstance(size, int) else sizes.get(size, 0) if axis == pair.grows else batch
            for axis, size in enumerate(state.shape)
        ]


def fed_back(stepping: Stepping, inputs: Values, outputs: Values) -> Values:
    """The state that a step leaves. After the first step, a cache that is given `once` comes back empty or the same."""
    is_first = not (stepping.cache_flag and np.asarray(inputs[stepping.cache_flag]).any())
    return {
        pair.input: outputs[pair.output]
        for pair in stepping.pairs
        if not pair.once or (is_first and all(shape_of(outputs[pair.output])))
    }


def _pairs(output_pattern: str, input_pattern: str, outputs: Collection[str]) -> Iterator[tuple[str, str]]:
    for output in outputs:
        if match := match_name(output_pattern, output):
            parts = zip(input_pattern.split("*"), (*match.groups(), ""), strict=True)
            yield output, "".join(text + wildcard for text, wildcard in parts)


def _asked_pairs(
    feed: Mapping[str, str], inputs: Collection[str], outputs: Collection[str], file: OnnxFile
) -> dict[str, str]:
    """Outputs by the input that they feed."""
    fed: dict[str, str] = {}
    for output_pattern, input_pattern in feed.items():
        if not (pairs := list(_pairs(output_pattern, input_pattern, outputs))):
            is_swapped = any(_pairs(output_pattern, input_pattern, inputs))
            hint = " Write the output first." if is_swapped else did_you_mean(output_pattern, outputs)
            raise file.error(f"`state.feed` names `{output_pattern}`, but the model has no such output.{hint}")
        for output, name in pairs:
            _check_name("state.feed", name, inputs, file)
            if fed.setdefault(name, output) != output:
                raise file.error(f"`state.feed` feeds `{name}` from both `{fed[name]}` and `{output}`. Keep one.")
    return fed


def _check_name(setting: str, name: str, known: Collection[str], file: OnnxFile) -> None:
    if name not in known:
        hint = did_you_mean(name, known) or f" It has {', '.join(known)}."
        raise file.error(f"`{setting}` names `{name}`, but the model has no such tensor there.{hint}")


def _growing_axis(state: Input, has_tokens: bool) -> int | None:
    """A recurrent state has a dynamic axis too, which is its batch."""
    shape = state.shape or ()
    free = [axis for axis, size in enumerate(shape) if axis and isinstance(size, str) and "batch" not in size.lower()]
    named = [axis for axis in free if "past" in str(shape[axis]).lower()]
    if named or (free and has_tokens and len(shape) >= 4):
        return (named or free)[-1]
    return None
