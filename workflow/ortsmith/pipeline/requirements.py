"""What each target's runtime must be able to run."""

from collections.abc import Iterator
from dataclasses import dataclass

from ortsmith.base.errors import OrtsmithError, changed_during_run
from ortsmith.base.keys import file_digest
from ortsmith.config.schema import Config
from ortsmith.config.targets import Target
from ortsmith.plan.conversion import ConvertedModel, GraphNeeds
from ortsmith.plan.operators.features import features_needed, is_contrib
from ortsmith.plan.operators.implied_types import with_implied_types
from ortsmith.plan.operators.parse import parse_operators, read_operators
from ortsmith.plan.operators.required import ML, OWN, RequiredOperators, union
from ortsmith.plan.plan import Plan, PlannedModel
from ortsmith.plan.requirement import OPERATORS, Features, Requirement, Requirements, TypeSupport
from ortsmith.plan.results import Results
from ortsmith.plan.training import PreparedTraining
from ortsmith.tools.platforms.registry import platform_of
from ortsmith.tools.providers.registry import providers_for


@dataclass(frozen=True)
class Need:
    """What one model or hand-written config asks for."""

    where: str
    required: RequiredOperators
    type_support: tuple[TypeSupport, ...] = ()

    @classmethod
    def of_graphs(cls, where: str, needs: GraphNeeds) -> "Need":
        return cls(where, parse_operators(needs.operators, where), needs.type_support)


def requirements_of(results: Results) -> Requirements:
    """The models must have been converted."""
    plan = results.plan
    handwritten = list(_handwritten(plan))

    def requirement_of(target: Target) -> Requirement:
        converted = [need_of(results, model, target) for model in plan.models.values()]
        attached = [need for model in plan.models.values() for need in attached_needs(results, model, target)]
        merged = requirement_for([*converted, *attached, *handwritten], plan.config)
        return for_target(merged, target, plan.config)

    return Requirements(targets={name: requirement_of(planned.target) for name, planned in plan.targets.items()})


def requirement_for(needs: list[Need], config: Config) -> Requirement:
    required = union(need.required for need in needs)
    required = with_implied_types(required) if config.build.type_reduction else required.without_types()
    return Requirement(operators=required.text, features=_features(needs, config))


def need_of(results: Results, model: PlannedModel, target: Target) -> Need:
    conversion = results.conversion(model)
    support = ConvertedModel.read(conversion.record).type_support
    return Need(model.where, read_operators(conversion.operators(model.ort_name(target))), support)


def attached_needs(results: Results, model: PlannedModel, target: Target) -> Iterator[Need]:
    """Of the graphs that are shipped besides the model's `.ort` file, and have been made."""
    if (path := results.conversion(model).loadable_needs(target.family)).exists():
        yield Need.of_graphs(model.where, GraphNeeds.read(path))
    if (path := results.training(model).record).exists():
        yield Need.of_graphs(f"{model.where}.training", PreparedTraining.read(path).needs)


def _handwritten(plan: Plan) -> Iterator[Need]:
    for path, planned in zip(plan.config.operator_configs, plan.operator_configs, strict=True):
        from ortsmith.models.checks.handwritten import load_handwritten  # imports ONNX Runtime, which is slow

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


def for_target(requirement: Requirement, target: Target, config: Config) -> Requirement:
    """The reducer itself keeps the operators that a provider's layout changes insert, in any extended build."""
    platform, required = platform_of(target, config), parse_operators(requirement.operators, OPERATORS)
    if requirement.features.float8 and not platform.has_float8:
        raise OrtsmithError(f"targets: a model uses float8 values, which ONNX Runtime leaves out on {target.name}.")
    if not target.has_own_kernels and OWN in dict(required.names):
        raise OrtsmithError(f"operator_configs: {target.name} cannot have the `{OWN}` operators. Remove their line.")
    # Only the fast engine leaves modes out, and an extended build's optimizers change nodes as a model loads.
    if requirement.features.extended or config.build.engine != "fast" or not platform.has_fast_engine:
        requirement = requirement.model_copy(update={"operators": required.with_every_mode().text})
    providers = {each.name: True for each in providers_for(target, config)}
    if not providers:
        return requirement
    # Their channels-last operators are among the contrib ones.
    features = requirement.features.model_copy(update=providers | {"contrib_ops": True})
    return requirement.model_copy(update={"features": features})
