"""What a model's training files depend on. Imports nothing heavy."""

from collections.abc import Iterable

from ortsmith.code_keys import code_key
from ortsmith.config.training import TrainingSettings
from ortsmith.environments.training import training_key
from ortsmith.errors import OrtsmithError
from ortsmith.keys import key_of
from ortsmith.models.discover import samples_digest
from ortsmith.targets import Target


def training_files_key(settings: TrainingSettings | None, targets: Iterable[Target], where: str) -> str:
    """Besides the model's own key. Empty for a model that is not trained."""
    if settings is None:
        return ""
    for target in targets:
        if target.system not in ("linux", "android"):
            raise OrtsmithError(f"{where}.training: training works on Linux and Android, not on {target.name}.")
    samples = settings.samples and samples_digest(settings.samples, f"{where}.training")
    code = code_key("ortsmith.stages.training")
    return key_of(settings.model_dump(exclude={"rtol"}), samples, training_key(), code)
