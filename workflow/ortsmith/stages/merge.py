"""Decides what each target's runtime must be able to run."""

from collections.abc import Iterator
from dataclasses import dataclass

from ortsmith.config.schema import Config
from ortsmith.errors import OrtsmithError, changed_during_run
from ortsmith.job import Job
from ortsmith.keys import file_digest
from ortsmith.layout import Layout
from ortsmith.operators.borrowed import with_borrowed_types
from ortsmith.operators.features import features_needed, is_contrib
from ortsmith.operators.parse import parse_operators, read_operators
from ortsmith.operators.providers import for_target
from ortsmith.operators.required import ML, RequiredOperators, union
from ortsmith.outcomes import ConvertedModel, Features, GraphNeeds, Requirement, Requirements, TypeSupport
from ortsmith.plan import Plan, PlannedModel
from ortsmith.publishing import outdated
from ortsmith.publishing.ledger import Ledger
from ortsmith.targets import Target
from ortsmith.training.records import PreparedTraining


@dataclass(frozen=True)
class Need:
    """What one model or hand-written config asks for."""

    where: str
    required: RequiredOperators
    type_support: tuple[TypeSupport, ...] = ()

    @classmethod
    def of_graphs(cls, where: str, needs: GraphNeeds) -> "Need":
        return cls(where, parse_operators(needs.operators, where), needs.type_support)


def run(job: Job) -> None:
    layout = job.layout
    requirements = requirements_of(layout)
    keys = {name: each.runtime_key(job.plan.targets[name]) for name, each in requirements.targets.items()}
    for target, key in keys.items():
        if not layout.source_stamp(target, layout.source_key(key)).exists():
            outdated.withdraw_source(layout, target)
    outdated.keep_logs(layout, "source", [f"{target}-{layout.source_key(key)}" for target, key in keys.items()])
    for step in ("build", "restore"):
        outdated.keep_logs(layout, step, [f"{target}-{key}" for target, key in keys.items()])
    merged = union(parse_operators(each.operators, name) for name, each in requirements.targets.items())
    with Ledger.of_operators(layout).replacing() as draft:
        draft.write_text(layout.operators, merged.text)
        requirements.write(draft.at(layout.requirements))


def requirements_of(layout: Layout) -> Requirements:
    """The models must have been converted."""
    plan = layout.plan
    handwritten = list(_handwritten(plan))

    def requirement_of(target: Target) -> Requirement:
        converted = [need_of(layout, model, target) for model in plan.models.values()]
        attached = [need for model in plan.models.values() for need in attached_needs(layout, model, target)]
        merged = requirement_for([*converted, *attached, *handwritten], plan.config)
        return for_target(merged, target, plan.config)

    return Requirements(targets={name: requirement_of(planned.target) for name, planned in plan.targets.items()})


def requirement_for(needs: list[Need], config: Config) -> Requirement:
    required = union(need.required for need in needs)
    required = with_borrowed_types(required) if config.build.type_reduction else required.without_types()
    return Requirement(operators=required.text, features=_features(needs, config))


def need_of(layout: Layout, model: PlannedModel, target: Target) -> Need:
    conversion = layout.conversion(model)
    support = ConvertedModel.read(conversion.record).type_support
    return Need(model.where, read_operators(conversion.operators(model.edition(target))), support)


def attached_needs(layout: Layout, model: PlannedModel, target: Target) -> Iterator[Need]:
    """Of the graphs that are shipped besides the model's `.ort` file, and have been made."""
    if (path := layout.conversion(model).loadable_needs(target.family)).exists():
        yield Need.of_graphs(model.where, GraphNeeds.read(path))
    if (path := layout.training(model).record).exists():
        yield Need.of_graphs(f"{model.where}.training", PreparedTraining.read(path).needs)


def _handwritten(plan: Plan) -> Iterator[Need]:
    for path, planned in zip(plan.config.operator_configs, plan.operator_configs, strict=True):
        from ortsmith.operators.handwritten import load_handwritten  # imports ONNX Runtime, which is slow

        required = load_handwritten(path, plan.families)
        if file_digest(path) != planned:
            raise changed_during_run(str(path))
        yield Need(str(path), required)


def _features(needs: list[Need], config: Config) -> Features:
    each = [features_needed(need.required, need.type_support) for need in needs]
    for need, features in zip(needs, each, strict=True):
        _refuse_conflicts(need, features, config)
    asked = Features(
        ml_ops=config.build.ml_ops is True,
        # A full build's optimizers make contrib operators.
        contrib_ops=config.build.contrib_ops is True or config.build.kind == "full",
        extended=config.convert.style == "Runtime" or config.build.kind in ("extended", "full"),
        full=config.build.kind == "full",
        custom_ops=bool(config.custom_operators),
        training=any(model.training for model in config.models.values()),
    )
    return Features(**{name: on or any(getattr(features, name) for features in each) for name, on in asked})


def _refuse_conflicts(need: Need, features: Features, config: Config) -> None:
    if features.ml_ops and config.build.ml_ops is False:
        cause = next((f"`{operator}`" for operator in need.required if operator.domain == ML), "map values")
        raise OrtsmithError(f"{need.where}: needs {cause}, but `build.ml_ops` is false. Set it to `auto`.")
    if features.contrib_ops and config.build.contrib_ops is False:
        raise OrtsmithError(
            f"{need.where}: needs `{next(filter(is_contrib, need.required))}`, but `build.contrib_ops` is false. "
            "Set it to `auto`. If a fusion made that operator, `convert.level: basic` avoids it."
        )
