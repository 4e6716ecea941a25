"""From a config to a plan. Runs whenever Snakemake starts, so it imports nothing heavy."""

from collections.abc import Iterable
from pathlib import Path

from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.files import existing_file
from ortsmith.base.keys import file_digest, key_of
from ortsmith.base.package import code_key
from ortsmith.config.load import LoadedConfig
from ortsmith.config.models import TrainingSettings
from ortsmith.config.schema import Config
from ortsmith.config.targets import Target, host_target, resolve_target
from ortsmith.formats.registry import check_formats, with_formats
from ortsmith.models.origin.discover import input_digests, named_models, samples_digest, slug_of
from ortsmith.pipeline.refusals import check_host, check_kind, check_trim
from ortsmith.plan.fusing import fusing_families
from ortsmith.plan.plan import Plan, PlannedModel, PlannedSource, PlannedTarget
from ortsmith.runtime.custom.identity import plan_custom_libraries
from ortsmith.tools.environments.converter import converter_key
from ortsmith.tools.environments.training import training_key
from ortsmith.tools.platforms.registry import platform_of
from ortsmith.tools.providers.registry import providers_for
from ortsmith.tools.sources.identity import plan_source

RESULTS = Path("results")


def make_plan(loaded: LoadedConfig) -> Plan:
    try:
        return _make_plan(loaded)
    except OSError as error:
        raise OrtsmithError(f"{loaded.where()}: cannot read {error.filename}: {error.strerror}.") from error


def _make_plan(loaded: LoadedConfig) -> Plan:
    config = loaded.config
    targets = list(map(resolve_target, config.targets))
    check_host(loaded, targets)
    if config.build.toolchain:
        existing_file(config.build.toolchain / "bin" / "clang", loaded.where("build", "toolchain"))
    source = plan_source(config)
    check_kind(loaded)
    check_trim(loaded, targets)
    custom_keys = plan_custom_libraries(loaded, targets, source.key)
    models = _plan_models(loaded, targets, custom_keys)
    check_formats(loaded, targets, models.values())
    planned = {target.name: with_formats(plan_target(target, config, source), config) for target in targets}
    hand_written = [
        file_digest(existing_file(path, loaded.where("operator_configs", number)))
        for number, path in enumerate(config.operator_configs)
    ]
    code = code_key()
    ids = [(model.id, model.training_key) for model in models.values()]
    operators_key = key_of(ids, hand_written, list(planned), config.build, code)
    return Plan(
        config=config,
        cache=Cache.of_user(),
        results_folder=RESULTS,
        models=models,
        targets=planned,
        source=source,
        custom_keys=custom_keys,
        operator_configs=tuple(hand_written),
        operators_key=operators_key,
        key=key_of(operators_key, planned, custom_keys, [(model.name, model.settings) for model in models.values()]),
    )


def _plan_models(loaded: LoadedConfig, targets: list[Target], custom_keys: dict[str, str]) -> dict[str, PlannedModel]:
    config = loaded.config
    shared = {
        "converter": key_of(converter_key(config.onnxruntime), config.convert),
        "target families": key_of(sorted({target.family for target in targets})),
        "ortsmith": code_key("ortsmith.pipeline.stages.convert"),
    }
    if custom_keys:
        shared["custom operators"] = custom_keys[host_target().name]
    if config.build.kind == "full":
        shared["build kind"] = key_of(config.build.kind)
    models: dict[str, PlannedModel] = {}
    for name, where, settings in named_models(loaded, RESULTS):
        slug = slug_of(name)
        if other := models.get(slug.casefold()):  # results get copied to file systems that ignore case
            raise OrtsmithError(
                f"{where}: {settings.path or name} and {other.settings.path or other.name} would both be shipped as "
                f"{slug}.ort. Give one of them another name under `models`."
            )
        converted_with = key_of(settings.model_dump(exclude={"training", "tolerance"}), list(settings.scenarios))
        ingredients = input_digests(settings, where) | shared | {"settings": converted_with}
        if fusing := fusing_families(config, settings, targets):
            ingredients["kernels"] = key_of(fusing)
        if settings.optimize:
            ingredients["targets"] = key_of(targets)
        if settings.tolerance:  # it decides which cases are stored, and judges random outputs at conversion
            ingredients["tolerance"] = key_of(settings.tolerance)
        models[slug.casefold()] = PlannedModel(
            name=name,
            slug=slug,
            where=where,
            settings=settings,
            ingredients=ingredients,
            key=key_of(ingredients),
            training_key=training_files_key(settings.training, targets, where),
        )
    if not models:
        raise OrtsmithError(f"{loaded.where('models')}: no models. Add one, such as `my_model: models/my_model.onnx`.")
    return {model.slug: model for model in models.values()}


def plan_target(target: Target, config: Config, source: PlannedSource) -> PlannedTarget:
    ingredients = {
        "target": target.name,
        "source": source.key,
        "toolchain": platform_of(target, config).key(),
        "build settings": key_of(config.build.model_dump(include={"exceptions", "config", "engine", "cmake_defines"})),
        "ortsmith": code_key("ortsmith.runtime.build"),
    }
    if config.build.trim:  # Java's bindings keep the functions that they call
        ingredients["trim"] = key_of(config.build.trimmed, config.build.keep_functions, "aar" in config.build.formats)
    if providers := providers_for(target, config):
        ingredients["providers"] = key_of({each.name: each.key(config.build) for each in providers})
    return PlannedTarget(target=target, ingredients=ingredients)


def training_files_key(settings: TrainingSettings | None, targets: Iterable[Target], where: str) -> str:
    """Besides the model's own key. Empty for a model that is not trained."""
    if settings is None:
        return ""
    for target in targets:
        if not target.is_elf:
            raise OrtsmithError(f"{where}.training: training works on Linux and Android, not on {target.name}.")
    samples = settings.samples and samples_digest(settings.samples, f"{where}.training")
    code = code_key("ortsmith.pipeline.stages.training")
    return key_of(settings.model_dump(exclude={"rtol"}), samples, training_key(), code)
