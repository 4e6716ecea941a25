"""The stock training wheel, with an interpreter of its own. It cannot share a process with the converter."""

import logging
from dataclasses import dataclass
from pathlib import Path

from ortsmith import files, processes
from ortsmith.environments.conda import ensure_environment, environment_key
from ortsmith.keys import file_digest, key_of
from ortsmith.locations import ENVS, Cache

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
        from uv import find_uv_bin

        log.info("Installing the stock training wheel")
        command = [find_uv_bin(), "pip", "install", "--python", str(python), "--compile-bytecode", "--no-deps"]
        places = ["--target", str(folder), "--cache-dir", str(cache.downloads / "uv")]
        processes.run(
            [*command, *places, "--only-binary=:all:", "-r", REQUIREMENTS.name],
            "training: cannot install onnxruntime-training-cpu, which makes the training graphs",
            cwd=REQUIREMENTS.parent,
        )

    return TrainingEnvironment(python, files.ensure_folder(cache.envs / f"training-wheel-{training_key()}", install))
