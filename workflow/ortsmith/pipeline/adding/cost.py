"""What a model would add to the runtime. Importing this needs the converter environment."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from ortsmith.config.models import ModelSettings
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS, host_target
from ortsmith.evaluation.report.sizes import operator_name
from ortsmith.models.checks.coverage import lacking
from ortsmith.models.checks.needs import model_needs
from ortsmith.models.ort.ort_file import OrtFile
from ortsmith.plan.fusing import fusing_families
from ortsmith.plan.manifest import Manifest, ShippedFolder
from ortsmith.plan.operators.parse import read_operators


def describe_cost(model: Path, config: Config, results: Path) -> list[str]:
    """Refuses a model that cannot be converted."""
    if config.custom_operators:
        return ["It was not checked, because that takes the custom operators. `ortsmith run convert` does it."]
    targets = [host_target() if name == "host" else TARGETS[name] for name in config.targets]
    families, fusing = (
        {target.family for target in targets},
        fusing_families(config, ModelSettings(path=model), targets),
    )
    needs = {family: model_needs(model, config.convert, family, family in fusing) for family in families}
    return [line for target in targets for line in _describe(target.name, needs[target.family], results)]


def _describe(target: str, needs: OrtFile, results: Path) -> Iterator[str]:
    shipped = ShippedFolder(results / target)
    try:
        features = Manifest.read(shipped.manifest).features
    except (OSError, ValidationError):
        names = sorted(operator_name(*name) for name in needs.required.names)
        yield f"{target} is not built yet. This model needs these operators: {', '.join(names) or 'none'}."
        return
    if missing := lacking(needs, read_operators(shipped.operators), features):
        yield f"It adds this to the last {target} runtime:"
        yield from (f"  {each}" for each in missing)
    else:
        yield f"It adds nothing to the last {target} runtime, which has all its operators and types."
