"""The stock training wheel, with an interpreter of its own. It cannot share a process with the converter."""

import logging
from dataclasses import dataclass
from pathlib import Path

from ortsmith.base import seals
from ortsmith.base.cache import Cache
from ortsmith.base.keys import file_digest, key_of
from ortsmith.base.package import ENVS
from ortsmith.tools.environments.conda import ensure_environment, environment_key
from ortsmith.tools.environments.python import install_wheels

TRAINING = "training"
REQUIREMENTS = ENVS / "training.txt"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingEnvironment:
    python: Path
    packages: Path


def training_key() -> str:
    return key_of(environment_key(TRAINING), file_digest(REQUIREMENTS))


def ensure_training(cache: Cache) -> TrainingEnvironment:
    python = ensure_environment(TRAINING, cache) / "bin/python3"

    def install(folder: Path) -> None:
        log.info("Installing the stock training wheel")
        failure = "training: cannot install onnxruntime-training-cpu, which makes the training graphs"
        install_wheels(["--compile-bytecode", "--no-deps", "-r", REQUIREMENTS.name], folder, failure, python, ENVS)

    return TrainingEnvironment(python, seals.ensure_folder(cache.envs / f"training-wheel-{training_key()}", install))
